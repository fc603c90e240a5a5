import { isatty } from 'node:tty';
import { errorFrom, SupervisorError } from '../common/errors.ts';
import { printable } from '../common/text.ts';
import { type Asked, previewLaunch } from '../launcher/link.ts';
import { previewSandbox } from '../sandbox/enter.ts';
import type { Preview } from '../supervisor/launch.ts';
import { printAccount } from './account.ts';
import { connectFrom } from './connection.ts';
import type { LaunchOptions } from './launch-options.ts';
import { print, printJson } from './output.ts';
import { paint } from './table.ts';

/** Shows what a launch would do, and fails as it would be refused. */
export async function dryRun(asked: Asked, options: LaunchOptions): Promise<void> {
  const connection = await connectFrom(options);
  const request = { ...asked.request, detached: options.detach };
  const preview = await previewLaunch(connection, { ...asked, request }).finally(() => connection.client.close());
  const { account } = preview;
  const command = finalCommand(preview, asked);

  if (options.json) printJson({ allowed: account.refusal === null, ...account, command });
  else {
    printAccount(account);
    if (command) print('', paint({ text: 'COMMAND', colour: 'bold' }), printable(command.map(shellWord).join(' ')));
  }
  if (account.refusal) throw errorFrom(account.refusal);
  if (options.detach && connection.address === undefined)
    throw new SupervisorError('unavailable', '--detach needs a running supervisor');
}

function finalCommand({ argv, sandbox, account }: Preview, { cwd, hostEnv }: Asked): readonly string[] | null {
  if (!argv || !sandbox) return argv ?? null;
  const env = Object.fromEntries(
    account.variables.filter(({ kept }) => kept).map(({ name }) => [name, hostEnv[name] ?? '']),
  );
  return previewSandbox(sandbox, { argv, env, cwd, hostEnv, terminal: isatty(0) && isatty(1) });
}

function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
