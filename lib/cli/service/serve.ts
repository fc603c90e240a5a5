import type { Command } from 'commander';
import { isAgent } from '../../common/environment.ts';
import { RefusedError } from '../../common/errors.ts';
import { isHangUpIgnored } from '../../system/hang-up.ts';
import { hideFromOwnUser } from '../../system/prctl.ts';
import { notifyServiceManager } from '../../system/sd-notify.ts';
import { Terminal } from '../../system/terminal.ts';
import { locateProject, type ProjectOptions, projectCommand } from '../options.ts';

export function register(program: Command): void {
  projectCommand(
    program,
    'serve',
    "Run the project's supervisor until it is told to stop",
    'serve --workdir ~/src/payments',
    false,
  ).action(serveUntilStopped);
}

async function serveUntilStopped(options: ProjectOptions): Promise<void> {
  if (isAgent(process.env)) throw new RefusedError('an agent cannot start a supervisor');
  hideFromOwnUser();
  // A log whose reader has gone is no reason to abandon the agents.
  process.stderr.on('error', () => {});
  const terminal = isHangUpIgnored() ? undefined : Terminal.open();
  // SIGHUP asks for a reload, unless the terminal has really gone.
  const stopping = new Promise<string>((resolve) => {
    process.on('SIGTERM', resolve).on('SIGINT', resolve);
    process.on('SIGHUP', (signal) => terminal?.hasHungUp && resolve(signal));
  });
  const starting = start(options);
  // A failure to start is thrown below.
  const started = starting.catch(() => undefined);
  process.on('SIGHUP', async () => terminal?.hasHungUp || (await started)?.service.reload());

  const { service, log } = await starting;
  notifyServiceManager(process.env, 'READY=1');
  const cause = await Promise.race([stopping, service.broken]);
  if (typeof cause === 'string') log.info('stopping; agents keep running', { signal: cause });
  notifyServiceManager(process.env, 'STOPPING=1');
  await service.close();
  if (typeof cause !== 'string') throw cause;
}

async function start(options: ProjectOptions) {
  const [{ ServiceLog }, { serve }] = await Promise.all([
    import('../../server/log.ts'),
    import('../../server/serve.ts'),
  ]);
  const log = new ServiceLog();
  return { log, service: await serve(locateProject(options), log) };
}
