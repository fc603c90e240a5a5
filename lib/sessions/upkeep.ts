import { standingOf } from '../policy/standing.ts';
import type { Policy } from '../policy/types.ts';
import { MODEL_KEYS } from '../rules/adapters/providers.ts';
import { admit } from '../rules/admission/evaluate.ts';
import { removeAgentLog } from '../store/agent-log.ts';
import { listRunners, orderStop, readRunner, removeRunner } from '../store/runner-file.ts';
import type { Session } from '../store/sessions.ts';
import type { Tables } from '../store/store.ts';
import { endCutShortLaunches } from './cut-short.ts';
import type { Using } from './supervisor.ts';

export const CHECK_EVERY_MS = 500;

const PRUNED_AT_ONCE = 200;

/** Brings these unfinished sessions in line with their runners and, where the operator asks, with the policy. */
export async function checkSessions(
  supervisor: Using<'location' | 'policy' | 'store' | 'leases'>,
  sessions: readonly Session[],
): Promise<void> {
  for (const session of sessions) await supervisor.leases.reconcile(session);

  const ours = sessions.filter(({ host, state }) => host === supervisor.store.host && state === 'running');
  if (ours.length === 0 || (await supervisor.policy.access()).settings.onPolicyChange !== 'stop') return;
  const policy = await policyIfValid(supervisor);
  for (const session of ours) {
    if (isStillAdmitted(session, policy) === false) await supervisor.leases.stop(session.id, 'policy');
  }
}

/** A broken policy judges nobody who is already running. */
export function policyIfValid(supervisor: Using<'location' | 'policy' | 'store'>): Promise<Policy | undefined> {
  return supervisor.policy
    .current()
    .then((files) => standingOf(supervisor, files))
    .catch(() => undefined);
}

export function isStillAdmitted({ state, subject, broker, keys }: Session, policy: Policy | undefined): boolean | null {
  if (!policy || !subject || state !== 'running') return null;
  const mayCallModel = subject.adapter !== 'generic' || keys.some((name) => MODEL_KEYS.includes(name));
  return admit(policy.admission, subject, subject.model === '' && broker === null && mayCallModel).allowed;
}

/** Deals with runners that no unfinished session names: a dead one's file goes, and a live one's agent has no lease. */
export async function checkStrayRunners({ store, location }: Using<'location' | 'store'>): Promise<void> {
  // Files first: a runner that launches meanwhile then shows either no agent yet, or one that the store has.
  const runners = listRunners(location.stateDir).map((name) => ({ name, runner: readRunner(location.stateDir, name) }));
  if (runners.length === 0) return;
  const named = new Set((await store.sessions.watchedBy(store.host)).map((session) => session.runner));
  for (const { name, runner } of runners) {
    if (runner === undefined || named.has(name)) continue;
    const [id, latest] = [...runner.reports].at(-1) ?? [];
    if (!runner.alive) removeRunner(location.stateDir, name);
    else if (id && !latest?.next && wasGivenUp(await store.sessions.get(id)))
      orderStop(location.stateDir, name, runner);
  }
}

/** Finished, and not by its runner's report, which brings an exit status. */
function wasGivenUp(session: Session | undefined): boolean {
  return session === undefined || (session.ended_at !== null && session.exit_code === null && session.signal === null);
}

/** Ends the leases of runners and of whole hosts that have not been heard from, and clears away what is left over. */
export async function tidy(
  supervisor: Using<'location' | 'policy' | 'store' | 'leases' | 'auditAfterwards'>,
): Promise<void> {
  for (const session of await supervisor.store.sessions.overdue()) await supervisor.leases.reconcile(session);
  await checkStrayRunners(supervisor);
  await prune(supervisor);
  await endCutShortLaunches(supervisor);
}

/** Forgets some of the sessions that ended longer ago than `retention`. The audit chain is never pruned. */
export async function prune({ store, policy, location }: Using<'location' | 'policy' | 'store'>): Promise<void> {
  const { retentionMs } = (await policy.access()).settings;
  const old = await store.sessions.endedBefore(Date.now() - retentionMs, store.host, PRUNED_AT_ONCE);
  if (old.length === 0) return;
  for (const { id } of old) removeAgentLog(location.stateDir, id);
  await store.transaction(async (tables) => {
    for (const session of old) {
      await tables.sessions.remove(session.id);
      await tables.egress.remove(session.id);
      await tables.brokerUsage.remove(session.id);
      if (session.task_id && !session.restarted_as) await pruneTask(tables, session.task_id);
    }
  });
}

/** A task goes only if the supervisor opened it, and nobody has added to it or put it back in the queue. */
async function pruneTask({ tasks, sessions }: Tables, id: string): Promise<void> {
  const task = await tasks.get(id);
  if (!task?.opened_for || task.state === 'open' || task.state === 'running') return;
  const isInUse = task.claimed_by?.startsWith('agent:') && (await sessions.get(task.claimed_by.slice('agent:'.length)));
  if (isInUse || (await tasks.countAnnotations(id)) > 0 || (await tasks.children(id)).length > 0) return;
  await tasks.remove(id);
}
