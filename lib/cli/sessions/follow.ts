import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '../../client/client.ts';
import { asSupervisorError } from '../../common/errors.ts';
import type { SessionView } from '../../sessions/session-views.ts';
import { connectFrom } from '../connection.ts';
import type { ClientOptions } from '../options.ts';
import { asBeforeMoves, sessionIdOf, whereverLaunched } from './find.ts';

type Step<Result> = (client: Client) => Promise<Result | undefined>;
type FollowedBy = 'showSession' | 'stopSession';

const POLL_MS = 100;
const WAIT_FOR_SUPERVISOR_MS = 60_000;

/**
 * Asks until `step` has an answer, pausing when it has none. It outlasts a restart of the supervisor, and goes on
 * embedded if that stays away and the project allows it.
 */
export function poll<Result>(options: ClientOptions, step: Step<Result>): Promise<Result> {
  return whereverLaunched(options, (place) => pollAt(place, step));
}

async function pollAt<Result>(options: ClientOptions, step: Step<Result>): Promise<Result> {
  let client: Client | undefined;
  let giveUpAt = 0;
  try {
    for (;;) {
      try {
        client ??= (await connectFrom(options)).client;
        const result = await step(client);
        if (result !== undefined) return result;
        giveUpAt = Date.now() + WAIT_FOR_SUPERVISOR_MS;
      } catch (error) {
        if (asSupervisorError(error).code !== 'unavailable' || Date.now() > giveUpAt) throw error;
        await client?.close();
        client = undefined;
      }
      await delay(POLL_MS);
    }
  } finally {
    await client?.close();
  }
}

/** The last session of each run, through all its restarts, once all have ended. */
export async function untilEnded(
  options: ClientOptions,
  handles: readonly string[],
  route: FollowedBy,
): Promise<SessionView[]> {
  // After a move of the root, each may have been launched under another path.
  const groups = asBeforeMoves(options).length > 0 ? handles.map((handle) => [handle]) : [handles];
  return (await Promise.all(groups.map((group) => untilAllEnded(options, group, route)))).flat();
}

function untilAllEnded(options: ClientOptions, handles: readonly string[], route: FollowedBy): Promise<SessionView[]> {
  let ids: string[] | undefined;
  const ended = new Map<string, SessionView>();
  const successors = new Map<string, string>();
  const latest = async (client: Client, id: string): Promise<SessionView> => {
    const view = await client.call(route, { session: successors.get(id) ?? id });
    if (view.restarted_as === null) return view;
    successors.set(id, view.restarted_as);
    return latest(client, id);
  };
  return poll(options, async (client) => {
    ids ??= await Promise.all(handles.map((handle) => sessionIdOf(client, handle)));
    // One that may not be stopped does not spare those after it.
    const errors: unknown[] = [];
    for (const id of ids.filter((one) => !ended.has(one))) {
      const view = await latest(client, id).catch((error) => void errors.push(error));
      if (view?.ended_at) ended.set(id, view);
      if (errors.some((error) => asSupervisorError(error).code === 'unavailable')) break;
    }
    if (errors.length > 0) throw errors.at(-1);
    const views = ids.flatMap((id) => ended.get(id) ?? []);
    return views.length === ids.length ? views : undefined;
  });
}
