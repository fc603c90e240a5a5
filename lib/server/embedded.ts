import type { Location } from '../policy/location.ts';
import type { Transport } from '../protocol/call.ts';
import { Supervisor } from '../sessions/supervisor.ts';
import { CHECK_EVERY_MS, checkSessions, checkStrayRunners, tidy } from '../sessions/upkeep.ts';
import { AgentHub } from './agent-hub.ts';
import { dispatch } from './dispatch.ts';
import { repeat } from './repeat.ts';

/** The same supervisor and route table as `serve`, inside the calling process and on the same stored state. */
export async function embed(
  location: Location,
  onFault: (error: unknown) => void,
  { isBesideServe = false } = {},
): Promise<Transport> {
  const supervisor = await Supervisor.open(location);
  await supervisor.store.ready().catch((error) => supervisor.close().then(() => Promise.reject(error)));
  const hub = new AgentHub(supervisor);
  const { sessions, host } = supervisor.store;
  supervisor.on('fault', onFault);

  // Nothing may have looked after the state since the last command.
  const catchUp = async () => {
    for (const session of await sessions.watchedBy(host)) await supervisor.leases.reconcile(session);
    await tidy(supervisor);
  };
  // Runners cannot renew their leases with a `serve` that is suspended, and must not be given up for that.
  if (!isBesideServe) await catchUp().catch(onFault);

  // From then on it watches only its own agents, since every other embedded supervisor watches its own.
  const own = new Set<string>();
  supervisor.on('audited', ({ event_type, resource_id }) => event_type === 'agent_spawned' && own.add(resource_id));
  const checkOwn = async () => {
    if (own.size > 0) await supervisor.heartbeat.beatIfDue();
    let hasEnded = false;
    for (const id of [...own]) {
      const session = await sessions.get(id);
      if (session) await checkSessions(supervisor, [session]);
      if (session?.ended_at !== null) hasEnded = own.delete(id);
    }
    // Another host may have given one up while this process was suspended.
    if (hasEnded) await checkStrayRunners(supervisor);
  };
  // The agent has the terminal, so a failed check is not reported. The next request that it fails will say why.
  const stopChecking = repeat(CHECK_EVERY_MS, checkOwn, () => {});

  return {
    send: ({ method, url, token, body, signal = new AbortController().signal }) =>
      dispatch(hub.api, { method, url, token, signal, listener: 'embedded', body: async () => body }),
    async close() {
      await Promise.all([stopChecking(), hub.close()]);
      await supervisor.close();
    },
  };
}
