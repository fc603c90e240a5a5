import { LEASE_PERMISSIONS } from '../acl/acl.ts';
import { agentPrincipal } from '../acl/principal.ts';
import { taskResource } from '../acl/resource.ts';
import type { Subject, TaskType } from '../admission/types.ts';
import type { Variables } from '../common/environment.ts';
import { leaseTerm } from '../common/lease-time.ts';
import type { Tables } from '../store/store.ts';
import { CLAIMABLE, requireState, type Task } from '../store/tasks.ts';
import { newToken } from '../store/tokens.ts';
import { requireNoDeny, requireRightToLaunch, requireRoom, requireUnchanged } from './lease-checks.ts';
import { existingTask, sessionOf, takeOver } from './spawn-task.ts';
import type { JudgedSpawn } from './types.ts';

export interface GrantedLease {
  sessionId: string;
  taskId: string;
  token: string;
  runnerToken: string;
  /** The task as it was, unless it was opened for this spawn. */
  claimed: Task | undefined;
}

/** Stage 2: in one transaction, checks the limits, takes the task and stores the lease. */
export async function grantLease(spawn: JudgedSpawn, subject: Subject): Promise<GrantedLease> {
  requireRightToLaunch(spawn);
  const grant = async (tables: Tables): Promise<GrantedLease> => {
    await requireRoom(spawn, tables);
    const claimed = await existingTask(spawn, tables);
    if (claimed) {
      requireState(claimed, CLAIMABLE, 'launch on');
      await requireUnchanged(claimed, subject, tables);
    }
    const taskId = claimed?.id ?? (await tables.tasks.nextId());
    requireNoDeny(spawn, taskId);

    const lease = { sessionId: spawn.id, taskId, token: newToken('lease'), runnerToken: newToken('runner'), claimed };
    if (!spawn.dryRun) await storeLease(spawn, subject, lease, tables);
    return lease;
  };
  // Unsynced, because the audit event is the durable record of a spawn, and no agent outlives a power cut.
  const lease = await spawn.store.transaction(grant, { unsynced: true });
  spawn.account.pass('lease', `${LEASE_PERMISSIONS.join(', ')} on ${taskResource(spawn.policy.project, lease.taskId)}`);
  return lease;
}

export function leaseVariables(lease: GrantedLease, hubUrl: string): Variables {
  return {
    BERNSTEIN_SESSION_ID: lease.sessionId,
    BERNSTEIN_TASK_ID: lease.taskId,
    BERNSTEIN_HUB_URL: hubUrl,
    BERNSTEIN_LEASE_TOKEN: lease.token,
  };
}

/** After a later refusal, leaves the task as it was. If the store is down, the lease ends with its runner instead. */
export async function withdrawLease(spawn: JudgedSpawn, { taskId, claimed }: GrantedLease): Promise<void> {
  if (spawn.dryRun) return;
  const withdraw = async (tables: Tables) => {
    await tables.tokens.removeAll(spawn.id);
    await tables.sessions.remove(spawn.id);
    const task = await tables.tasks.get(taskId);
    // Someone may have stopped it, or claimed it anew, while a secret source kept this spawn waiting.
    if (task?.state !== 'running' || task.claimed_by !== agentPrincipal(spawn.id)) return;
    if (claimed === undefined) return tables.tasks.remove(taskId);
    const { state, claimed_by, updated_at } = claimed;
    await tables.tasks.update(taskId, { state, claimed_by, updated_at });
  };
  await spawn.store.transaction(withdraw).catch(() => {});
}

async function storeLease(spawn: JudgedSpawn, subject: Subject, lease: GrantedLease, tables: Tables): Promise<void> {
  const { id, target, caller } = spawn;
  const claim = { state: 'running', claimed_by: agentPrincipal(id) } as const;
  if (lease.claimed) await tables.tasks.update(lease.taskId, claim);
  else {
    await tables.tasks.add({
      title: `${spawn.account.account.program} as ${spawn.role}`,
      description: '',
      type: subject.task_type as TaskType,
      parent: target.kind === 'child' ? (await tables.tasks.require(target.task)).id : null,
      created_by: caller.principal,
      opened_for: id,
      ...claim,
    });
  }
  await takeOver(spawn, tables);
  await tables.sessions.add({ ...sessionOf(spawn), task_id: lease.taskId });
  // A runner without a lock must be heard from, or a plan lost on the way would leave its lease behind.
  if (spawn.tether !== 'lock') await tables.sessions.expireIn(id, leaseTerm(spawn.policy.settings.leaseTtlMs));
  const owner = { session_id: id, expires_at: null };
  await tables.tokens.add(lease.token, { kind: 'lease', principal: agentPrincipal(id), ...owner });
  await tables.tokens.add(lease.runnerToken, { kind: 'runner', principal: `runner:${id}`, ...owner });
}
