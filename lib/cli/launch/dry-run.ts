import { isatty } from 'node:tty';
import { stringify } from 'yaml';
import type { Asked } from '../../client/asked.ts';
import type { Connection } from '../../client/connect.ts';
import { previewLaunch } from '../../client/link.ts';
import { errorFrom, SupervisorError } from '../../common/errors.ts';
import { printable, shellQuote } from '../../common/text.ts';
import type { JobPreview } from '../../kubernetes/order.ts';
import type { Preview } from '../../launch/launch.ts';
import { previewSandbox, type SandboxPreview } from '../../sandbox/enter.ts';
import type { Exposure } from '../../sandbox/mount-table.ts';
import { isWithin } from '../../sandbox/paths.ts';
import { connectFrom } from '../connection.ts';
import { printAccount } from '../sessions/account.ts';
import { print, printJson } from '../terminal/output.ts';
import { paint, printTable } from '../terminal/table.ts';
import type { LaunchOptions } from './launch-options.ts';

/** In the order of the table. */
const WORDS: Record<Exposure, string> = {
  writable: 'writable',
  device: 'device',
  private: 'private',
  fresh: 'empty',
  readonly: 'read-only',
  replaced: 'a copy',
  hidden: 'hidden',
};
const MAX_PATHS = 12;

/** Shows what a launch would do, and fails as it would be refused. */
export async function dryRun(wanted: Asked, options: LaunchOptions): Promise<void> {
  const asked = options.worktree ? await (await import('./in-worktree.ts')).asIfInWorktree(wanted) : wanted;
  const connection = await connectFrom(options);
  const preview = await ask(connection, asked, options).finally(() => connection.client.close());
  const { account, manifests } = preview;
  const { argv: command, mounts } = finalCommand(preview, asked);

  if (options.json) printJson({ allowed: account.refusal === null, ...account, command, mounts, manifests });
  else if (manifests) printManifests(account, manifests);
  else {
    printAccount(account);
    if (mounts) printMounts(mounts, asked);
    if (command) print('', paint({ text: 'COMMAND', colour: 'bold' }), printable(command.map(shellQuote).join(' ')));
  }
  if (account.refusal) throw errorFrom(account.refusal);
  if (options.detach && connection.address === undefined)
    throw new SupervisorError('unavailable', '--detach needs a running supervisor');
}

function ask(connection: Connection, asked: Asked, { detach, timeout, restart }: LaunchOptions): Promise<JobPreview> {
  const { request, task } = asked;
  return detach && request.sandbox === 'kubernetes'
    ? connection.client.call('previewJob', { ...request, task, timeout_ms: timeout, max_restarts: restart })
    : previewLaunch(connection, { ...asked, request: { ...request, detached: detach } });
}

/** All of it is YAML, so that it can be piped to `kubectl`, which reads `no` and the like as YAML 1.1 does. */
function printManifests({ stages }: Preview['account'], manifests: readonly object[]): void {
  print(...stages.map(({ stage, verdict, detail }) => printable(`# ${stage} ${verdict}: ${detail}`)));
  const options = { version: '1.1', aliasDuplicateObjects: false } as const;
  for (const manifest of manifests) print('---', stringify(manifest, options).trimEnd());
}

function finalCommand({ argv, sandbox, account }: Preview, { cwd, hostEnv }: Asked) {
  if (!argv || !sandbox) return { argv: argv ?? null, mounts: undefined };
  const env = Object.fromEntries(
    account.variables.filter(({ kept }) => kept).map(({ name }) => [name, hostEnv[name] ?? '']),
  );
  return previewSandbox(sandbox, { argv, env, cwd, hostEnv, terminal: isatty(0) && isatty(1) });
}

/** One row for each path, with those of one kind together. `--json` lists them all. */
function printMounts(mounts: SandboxPreview['mounts'], { hostEnv: { HOME } }: Asked): void {
  const short = (path: string) => (HOME && HOME !== '/' && isWithin(path, HOME) ? `~${path.slice(HOME.length)}` : path);
  const rows = Object.entries(WORDS).flatMap(([exposure, word]) => {
    const ofKind = mounts.filter((mount) => mount.exposure === exposure);
    return [...new Set(ofKind.map(({ why }) => why))].flatMap((why) => {
      const paths = ofKind.filter((mount) => mount.why === why).map(({ path }) => short(path));
      const shown =
        paths.length > MAX_PATHS + 1 ? [...paths.slice(0, MAX_PATHS), `and ${paths.length - MAX_PATHS} more`] : paths;
      return shown.map((path, index) => (index === 0 ? [word, why, path] : ['', '', path]));
    });
  });
  print('');
  printTable(['INSIDE', 'WHAT', 'PATH'], rows);
}
