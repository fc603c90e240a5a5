import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { decisionRecordPath } from '../audit/decision-record.ts';
import { UsageError } from '../common/errors.ts';
import { checkName, checkSessionName } from '../common/names.ts';
import type { Tether } from '../common/session.ts';
import type { Subject } from '../rules/admission/types.ts';
import { realPaths } from '../sandbox/paths.ts';
import type { Caller } from '../sessions/services.ts';
import type { Using } from '../sessions/supervisor.ts';
import type { Session } from '../store/sessions.ts';
import { branchAt } from './branch.ts';
import type { LaunchRequest } from './request.ts';

/** The spawn's task: a new one at the top or under `task`, or `task` itself. */
export type LaunchTarget = { kind: 'new' } | { kind: 'child' | 'claim'; task: string };

/** A request, with who sent it and how. */
export interface Launch {
  request: LaunchRequest;
  target: LaunchTarget;
  caller: Caller;
  /** Where the agent will run, unless beside the supervisor: on the caller's machine, or in a Job that the supervisor makes. */
  elsewhere?: 'remote' | 'job';
}

/** One request to start an agent, admitted or not. */
export interface Spawn extends Launch {
  /** The session id. */
  id: string;
  role: string;
  /** What the credential policy matches. */
  agentId: string;
  /** The agent that is launching, if one is. */
  parent: Session | undefined;
  tether: Tether;
  /** The directory whose policy files count besides the root's. */
  workdir: string | undefined;
}

export async function newSpawn(services: Using<'store' | 'location'>, launch: Launch): Promise<Spawn> {
  const { request, caller } = launch;
  if (request.name !== undefined) checkSessionName(request.name);
  requireNames('--key', request.keys ?? [], request.env);
  requireNames('--env', request.pass ?? [], request.env);
  const role = checkName('role', request.role ?? 'default');
  const id = await unusedSessionId(services, role);
  const agentId = checkName('agent id', request.agent_id ?? id);
  return { ...launch, id, role, agentId, parent: caller.session, tether: tetherOf(launch), workdir: workdirOf(launch) };
}

/** The spawn as the store keeps it, before it has a task. */
export function sessionOf(
  spawn: Spawn,
  subject: Subject | null,
  { store, machine }: Using<'store' | 'machine'>,
): Session {
  const { request, parent } = spawn;
  return {
    id: spawn.id,
    name: request.name ?? null,
    host: store.host,
    machine,
    role: spawn.role,
    agent_id: spawn.agentId,
    launched_by: spawn.caller.principal,
    parent: parent?.id ?? null,
    depth: parent ? parent.depth + 1 : 0,
    task_id: null,
    state: 'running',
    tether: spawn.tether,
    runner: spawn.tether === 'lock' ? (request.runner ?? null) : null,
    detached: request.detached ?? false,
    workdir: spawn.workdir ?? null,
    branch: spawn.workdir === undefined ? null : branchAt(spawn.workdir),
    pid: null,
    restart_of: request.restart_of ?? null,
    restarted_as: null,
    started_at: Date.now(),
    ended_at: null,
    reason: null,
    exit_code: null,
    signal: null,
    subject,
    keys: [],
    broker: null,
    payer: null,
  };
}

/** `--key "$TOKEN"` is an easy slip, and a name is recorded. So this comes before any record, and quotes nothing. */
function requireNames(flag: string, names: readonly string[], env: LaunchRequest['env']): void {
  const isValue = (name: string) => !Object.hasOwn(env, name) && Object.values(env).includes(name);
  if (names.every((name) => /^[A-Za-z_]\w{0,255}$/.test(name) && !isValue(name))) return;
  throw new UsageError(`${flag} takes a variable's name, and was given a value`, {
    hint: `write ${flag} ${flag === '--key' ? 'GH_TOKEN' : 'NAME'}, with no \`$\``,
  });
}

/** Thirty-two random bits do collide within a hundred thousand spawns. */
async function unusedSessionId(services: Using<'store' | 'location'>, role: string): Promise<string> {
  const id = `${role}-${randomBytes(4).toString('hex')}`;
  const isUsed =
    existsSync(decisionRecordPath(services.location.recordsDir, id)) || (await services.store.sessions.get(id));
  return isUsed ? unusedSessionId(services, role) : id;
}

/** A runner that names its file is judged by that alone. If it has died already, its lease ends at the first look. */
function tetherOf({ caller, request }: Launch): Tether {
  if (caller.session) return 'parent';
  return caller.kind === 'operator' && request.runner !== undefined ? 'lock' : 'renewal';
}

/** An agent's word does not count, and another machine's path means nothing here. */
function workdirOf({ caller, request, elsewhere }: Launch): string | undefined {
  if (caller.session) return caller.session.workdir ?? undefined;
  return elsewhere ? undefined : realPaths([request.workdir])[0];
}
