import type { Command } from 'commander';
import { UsageError } from '../../common/errors.ts';
import type { SessionView } from '../../sessions/session-views.ts';
import { type ClientOptions, clientCommand } from '../options.ts';
import { print, printJson } from '../terminal/output.ts';
import { eachPage } from './find.ts';
import { untilEnded } from './follow.ts';

export function register(program: Command): void {
  clientCommand(
    program,
    'stop [session...]',
    "End sessions' leases, and wait until their processes are gone",
    'stop backend-1f2e3d4c',
  )
    .option('-a, --all', 'stop every session of the project')
    .action(async (handles: string[], options: ClientOptions & { all?: boolean }) => {
      if (handles.length > 0 === Boolean(options.all))
        throw new UsageError('give either the sessions to stop, or --all', { hint: '`ps` shows the sessions' });
      const urgent = { ...options, isUrgent: true };
      // Stopping twice is stopping once, so asking again needs no permission but `stop`.
      const stopped = await (options.all ? stopAll(urgent) : untilEnded(urgent, handles, 'stopSession'));
      if (options.json) printJson(handles.length === 1 ? stopped[0] : stopped);
      else print(...stopped.map(({ session_id, state }) => `${session_id} ${state}`));
    });
}

async function stopAll(options: ClientOptions): Promise<SessionView[]> {
  const ids: string[] = [];
  await eachPage(options, false, (page) => ids.push(...page.map(({ session_id }) => session_id)));
  return untilEnded(options, ids, 'stopSession');
}
