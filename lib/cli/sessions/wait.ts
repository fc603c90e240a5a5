import type { Command } from 'commander';
import { RefusedError, SupervisorError } from '../../common/errors.ts';
import type { SessionView } from '../../sessions/session-views.ts';
import { exitLike } from '../../system/signals.ts';
import { type ClientOptions, clientCommand } from '../options.ts';
import { print, printJson, TIMED_OUT } from '../terminal/output.ts';
import { paint } from '../terminal/table.ts';
import { stateCell } from './account.ts';
import { untilEnded } from './follow.ts';

export function register(program: Command): void {
  clientCommand(
    program,
    'wait <session...>',
    'Wait for sessions and their restarts, and exit as the first in the list that failed',
    'wait backend-1f2e3d4c',
  ).action(async (handles: string[], options: ClientOptions) => {
    const sessions = await untilEnded(options, handles, 'showSession');
    if (options.json) printJson(handles.length === 1 ? sessions[0] : sessions);
    else if (handles.length > 1) print(...sessions.map((one) => `${one.session_id} ${paint(stateCell(one))}`));
    const failed = sessions.find(({ state, exit_code }) => exit_code !== 0 || state === 'timed_out');
    if (failed) exitAs(failed);
    exitLike({ code: 0, signal: null });
  });
}

function exitAs({ session_id, state, exit_code: code, signal }: SessionView): never {
  if (state === 'refused')
    throw new RefusedError(`${session_id} was refused`, { hint: `\`inspect ${session_id}\` says why` });
  if (state === 'timed_out') exitLike({ code: TIMED_OUT, signal: null });
  if (code === null && signal === null)
    throw new SupervisorError('failed', `${session_id} is ${state}, and its runner left no exit status`);
  return exitLike({ code, signal });
}
