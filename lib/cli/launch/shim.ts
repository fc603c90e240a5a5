import type { Command } from 'commander';
import { UsageError } from '../../common/errors.ts';
import { clientCommand, locateProject } from '../options.ts';
import { printDiagnostic } from '../terminal/output.ts';
import { detach } from './detach.ts';
import { declaringSandbox, loggedInAs, makeSpareStateHome, unprivilegedAccount } from './entrypoint.ts';
import { runInForeground } from './foreground.ts';
import { addLaunchOptions, askedFrom, JSON_HELP, type LaunchOptions } from './launch-options.ts';
import { takeOptionsFromVariables } from './shim-options.ts';

export function register(program: Command): void {
  const command = clientCommand(
    program,
    'shim',
    "Launch an agent as a container's entrypoint; fit to be PID 1",
    'shim --sandbox docker --user node -- claude -p "fix the build"',
    JSON_HELP,
  );
  addLaunchOptions(command, 'declare the boundary that is already around this process, such as docker');
  command.option('--user <user[:group]>', 'run the agent as this user; the shim must be root');
  if (process.env.BERNSTEIN_LAUNCH_TOKEN !== undefined) command.registeredArguments[0]?.argOptional();
  takeOptionsFromVariables(command, process.env).action(shim);
}

async function shim(argv: string[], options: LaunchOptions & { user?: string }): Promise<void> {
  if (process.env.BERNSTEIN_LAUNCH_TOKEN !== undefined) return (await import('./pod.ts')).runInPod(argv, options);
  if (options.detach && options.user !== undefined) throw new UsageError('--user cannot be used with --detach');
  const account = options.user === undefined ? undefined : unprivilegedAccount(options.user);
  const declared = declaringSandbox(askedFrom(argv, options));
  const asked = account ? loggedInAs(account, declared) : declared;
  // The request has its copy of the environment by now, so the child does not get this.
  const stateHome = makeSpareStateHome(locateProject(options));
  if (stateHome !== undefined) process.env.XDG_STATE_HOME = stateHome;

  if (options.dryRun) return (await import('./dry-run.ts')).dryRun(asked, options);
  if (options.detach) return detach(asked, options);
  if (process.ppid === 1 && asked.request.declared_sandbox !== undefined && account === undefined) {
    printDiagnostic(
      'warning',
      "the agent may read the container's variables from its init; drop `--init` or set --user",
    );
  }
  await runInForeground(asked, options, account && { uid: account.uid, gid: account.gid });
}
