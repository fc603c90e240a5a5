import type { Asked } from '../launcher/asked.ts';
import { detachingLeavesSandbox } from '../sandbox/choose.ts';
import { withClient } from './connection.ts';
import type { LaunchOptions } from './launch-options.ts';
import { print, printDiagnostic, printJson } from './output.ts';

export async function detach({ request, task, cwd }: Asked, options: LaunchOptions): Promise<void> {
  if (request.declared_sandbox !== undefined) throw detachingLeavesSandbox();
  // Reading the mask means setting it.
  const umask = process.umask(0o077);
  process.umask(umask);
  const input = { ...request, task, cwd, umask, timeout_ms: options.timeout, max_restarts: options.restart };
  const { warnings, ...started } = await withClient(options, (client) => client.call('launchDetached', input));
  if (warnings.length > 0) printDiagnostic('warning', warnings.join('; '));
  if (options.json) printJson(started);
  else print(started.session_id);
}
