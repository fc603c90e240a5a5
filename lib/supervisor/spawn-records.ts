import { existsSync } from 'node:fs';
import type { AdmissionDecision } from '../admission/types.ts';
import { decisionRecordPath, NOT_JUDGED, writeDecisionRecord } from '../audit/decision-record.ts';
import { messageOf } from '../common/errors.ts';
import { maskTokens } from '../common/mask-tokens.ts';
import { sessionOf, takeOver } from '../pipeline/spawn-task.ts';
import type { Admitted, JudgedSpawn, Spawn } from '../pipeline/types.ts';
import type { Tables } from '../store/store.ts';
import { refusalEvent, spawnEvents } from './events.ts';
import type { Supervisor } from './supervisor.ts';

/** The audit event comes last: once it is on disk nothing can fail, so the chain names no spawn that was refused. */
export async function recordSpawn(
  supervisor: Supervisor,
  spawn: JudgedSpawn,
  { plan, broker }: Admitted,
): Promise<void> {
  const { account } = spawn.account;
  const store = async ({ sessions }: Tables) => {
    await sessions.update(spawn.id, { keys: plan.keys, account });
    // The end of a lease drops the grant, so one that has ended meanwhile must not get it.
    if (broker && (await sessions.get(spawn.id))?.state === 'running') await sessions.update(spawn.id, { broker });
  };
  await supervisor.store.transaction(store, { unsynced: true });
  if (account.decision) await writeDecisionRecord(supervisor.location.recordsDir, spawn.id, account.decision);
  await supervisor.audit(...spawnEvents(spawn, plan));
}

/** Writes each record that can be written. The caller hears the refusal itself in any case. */
export async function recordRefusal(supervisor: Supervisor, spawn: Spawn): Promise<void> {
  const { account } = spawn.account;
  if (account.refusal?.code === 'usage' && account.decision === null) return;
  const decision = account.decision ?? unjudged(spawn);
  const isNews = (error: unknown) => messageOf(error) !== account.refusal?.message;
  const attempt = (write: () => Promise<void>) =>
    write().catch((error) => isNews(error) && supervisor.emit('fault', error));

  await attempt(async () => {
    if (!hasDecisionRecord(supervisor, spawn.id))
      await writeDecisionRecord(supervisor.location.recordsDir, spawn.id, decision);
  });
  await supervisor.throttle.auditRefusedSpawn(refusalEvent(spawn, decision), spawn.caller);
  await attempt(() =>
    supervisor.store.transaction(async (tables) => {
      await takeOver(spawn, tables);
      // Its lease is still there if the store was failing when that was withdrawn.
      if (await tables.sessions.get(spawn.id)) return;
      await tables.sessions.add({ ...sessionOf(spawn), state: 'refused', ended_at: Date.now(), account });
    }),
  );
}

export function hasDecisionRecord({ location }: Supervisor, sessionId: string): boolean {
  return existsSync(decisionRecordPath(location.recordsDir, sessionId));
}

/** For a spawn refused before any rule could be tried. Its subject is what the caller asked for, as far as that goes. */
function unjudged({ role, request, account }: Spawn): AdmissionDecision {
  const { task_type = 'standard' } = request;
  const shown = (axis: 'adapter' | 'model' | 'sandbox') => maskTokens(request[axis] ?? '');
  return {
    allowed: false,
    effect: 'none',
    mode: 'enforce',
    reason: `${NOT_JUDGED} ${account.account.refusal?.message}`,
    rule_id: '',
    subject: {
      role,
      adapter: shown('adapter'),
      model: shown('model'),
      endpoint: '',
      sandbox: shown('sandbox'),
      task_type,
    },
  };
}
