import type { Jobs } from '../kubernetes/jobs.ts';
import type { Using } from '../sessions/supervisor.ts';
import { CHECK_EVERY_MS, checkSessions, tidy } from '../sessions/upkeep.ts';
import { repeat } from './repeat.ts';

const BEAT_EVERY_MS = 250;
const TIDY_EVERY_MS = 2000;

/** What `serve` does unasked, each on a timer of its own so that none holds up another. The result stops them. */
export function startChores(
  supervisor: Using<'location' | 'policy' | 'store' | 'leases' | 'heartbeat' | 'auditAfterwards' | 'writeLateEvents'>,
  jobs: Jobs,
  onFault: (error: unknown) => void,
): () => Promise<unknown> {
  const { store, leases, heartbeat } = supervisor;
  const check = async () => checkSessions(supervisor, await store.sessions.watchedBy(store.host));
  const stoppers = [
    repeat(CHECK_EVERY_MS, check, onFault),
    repeat(TIDY_EVERY_MS, () => tidy(supervisor), onFault),
    repeat(TIDY_EVERY_MS, () => jobs.check(), onFault),
    // The log already has why they could not be written.
    repeat(
      TIDY_EVERY_MS,
      () => supervisor.writeLateEvents(),
      () => {},
    ),
  ];

  const { sharing } = store;
  if (sharing) {
    const checkOne = async (id: string) => {
      const session = await store.sessions.get(id);
      if (session) await leases.reconcile(session);
    };
    const listen = () => sharing.listen((id) => void checkOne(id).catch(onFault));
    stoppers.push(repeat(BEAT_EVERY_MS, () => heartbeat.beatIfDue(), onFault));
    stoppers.push(repeat(TIDY_EVERY_MS, listen, onFault, { atOnce: true }));
  }
  return () => Promise.all(stoppers.map((stop) => stop()));
}
