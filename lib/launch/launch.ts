// Decide, commit, carry out. The first two are here, and the third is the runner's.

import { writeFileSync } from 'node:fs';
import { leaseTerm } from '../common/session.ts';
import type { GithubGrant } from '../gateway/github/grant.ts';
import { markRepository, remotesOf } from '../gateway/github/remotes.ts';
import type { BrokerGrant } from '../gateway/grant.ts';
import type { Standing } from '../policy/in-force.ts';
import { sandboxMark, standingOf } from '../policy/standing.ts';
import { scrub } from '../rules/credentials/scrub.ts';
import { whileRecording } from '../sessions/cut-short.ts';
import { storedHostsOf } from '../sessions/egress.ts';
import { requireNoWiderEgress } from '../sessions/egress-rules.ts';
import { leaseEndedEvent } from '../sessions/events.ts';
import type { Supervisor } from '../sessions/supervisor.ts';
import { standingForLaunch } from '../sessions/trust.ts';
import type { Tables } from '../store/store.ts';
import { monotonicMs } from '../system/clock.ts';
import { decide, type Facts, type Grant, policyVerdict } from './decide.ts';
import { buildEnvironment } from './environment.ts';
import { needsRemotes } from './github.ts';
import { lackOfRight, mayLease } from './lease.ts';
import { type Lease, readOccupancy, requireStillWanted, storeLease, withdrawLease } from './ledger.ts';
import { payerFor } from './payer.ts';
import { type Hub, type LaunchPlan, reachOf, readSecrets, termsOf } from './plan.ts';
import { recordRefusal, recordSpawn } from './records.ts';
import { type Launch, newSpawn, type Spawn, sessionOf } from './spawn.ts';
import { accountOf, refuse, type SpawnAccount, type Step, type Verdicts } from './verdict.ts';

/** A dry run's answer. It has no `env`, and so no value. */
export type Preview = { account: SpawnAccount } & Partial<Pick<LaunchPlan, 'session_id' | 'argv' | 'sandbox'>>;

/** What the runner gets, and what stays with the supervisor. */
export type Admitted = { plan: LaunchPlan; scopes: Standing['scopes']; broker?: BrokerGrant; github?: GithubGrant };

/** One spawn on its way, with the verdicts so far. */
type Trial = { supervisor: Supervisor; hub: Hub; spawn: Spawn; verdicts: Verdicts };

/** Judges a spawn and records the outcome. Returns its plan, or throws its refusal. */
export function launch(supervisor: Supervisor, hub: Hub, asked: Launch): Promise<Admitted> {
  return supervisor.throttle.withRoomForRefusal(asked.caller, async () => {
    const startedAt = monotonicMs();
    // First, or other hosts would take the new lease for one of a host that has vanished.
    await supervisor.heartbeat.beatIfDue();
    const spawn = await newSpawn(supervisor, asked);
    const trial: Trial = { supervisor, hub, spawn, verdicts: {} };
    let stage: Step | undefined;
    try {
      const { facts, grant } = await judge(trial, () => standingForLaunch(supervisor, spawn.workdir));
      return await commit(trial, facts, grant);
    } catch (error) {
      const account = accountOf(spawn.request.argv, trial.verdicts);
      stage = account.refusal?.stage;
      await recordRefusal(supervisor, spawn, account);
      throw error;
    } finally {
      const seconds = (monotonicMs() - startedAt) / 1000;
      supervisor.emit('spawn', { outcome: stage ? 'refused' : 'admitted', stage: stage ?? 'none', seconds });
    }
  });
}

/** Judges a spawn with the very same functions, and takes no lease and records nothing. */
export async function preview(supervisor: Supervisor, hub: Hub, asked: Launch): Promise<Preview> {
  const spawn = await newSpawn(supervisor, asked);
  const trial: Trial = { supervisor, hub, spawn, verdicts: {} };
  const read = async () => standingOf(supervisor, await supervisor.policy.current(), spawn.workdir);
  const { session_id, argv, sandbox } = await judge(trial, read)
    .then(({ facts, grant }) => makePlan(trial, facts.policy, grant, { token: '', runnerToken: '' }))
    .then(
      ({ plan }): Partial<LaunchPlan> => plan,
      () => ({}) as Partial<LaunchPlan>,
    );
  return { account: accountOf(spawn.request.argv, trial.verdicts), session_id, argv, sandbox };
}

async function judge(trial: Trial, readPolicy: () => Promise<Standing>): Promise<{ facts: Facts; grant: Grant }> {
  const { supervisor, spawn, verdicts } = trial;
  const policy = await during(trial, 'policy', readPolicy);
  const acls = await during(trial, 'policy', () => aclsOf(trial, policy));
  verdicts.policy = policyVerdict(policy);
  const facts = {
    policy,
    acls,
    occupancy: await during(trial, 'subject', () => readOccupancy(spawn, supervisor.store)),
  };
  const decision = await during(trial, 'subject', () =>
    supervisor.throttle.timeJudging(spawn.caller, (limited) => decide(spawn, facts, limited)),
  );
  Object.assign(verdicts, decision.verdicts);
  const { grant } = decision;
  const { parent, role } = spawn;
  if (parent && grant?.profile.tier.source === 'parent')
    await during(trial, 'lease', () => requireNoWiderEgress(supervisor.store, policy, role, parent));
  if (grant === undefined) throw Object.values(decision.verdicts).find((verdict) => !verdict.allowed)?.error;
  if (!grant.profile.broker) return { facts, grant };
  const payer = await during(trial, 'lease', () => payerFor(spawn, grant.profile, supervisor.store));
  return { facts, grant: { ...grant, payer } };
}

/** Takes the lease and writes the records, or does neither. If the store is down, the lease ends with its runner. */
async function commit(trial: Trial, facts: Facts, grant: Grant): Promise<Admitted> {
  const { supervisor, spawn } = trial;
  const lease = await during(trial, 'lease', () => takeLease(trial, facts, grant));
  try {
    const admitted = await makePlan(trial, facts.policy, { ...grant, taskId: lease.taskId }, lease);
    await during(trial, 'record', () =>
      whileRecording(supervisor.location, spawn.id, () => record(trial, facts.policy, lease, admitted)),
    );
    return admitted;
  } catch (error) {
    await supervisor.store.transaction((tables) => withdrawLease(spawn.id, lease, tables)).catch(() => {});
    throw error;
  }
}

/** The question is asked again where no other launch can get in between. */
function takeLease({ supervisor, spawn, verdicts }: Trial, { policy, acls }: Facts, grant: Grant): Promise<Lease> {
  const take = async (tables: Tables) => {
    const occupancy = await readOccupancy(spawn, tables);
    verdicts.lease = mayLease(spawn, grant, policy.project, acls, occupancy);
    if (!verdicts.lease.allowed) throw verdicts.lease.error;
    const session = {
      ...sessionOf(spawn, grant.subject, supervisor),
      payer: grant.payer ?? null,
      egress: grant.profile.egress.mode,
    };
    return storeLease(spawn, session, occupancy, leaseTerm(policy.settings.leaseTtlMs), tables);
  };
  // Unsynced, because the audit event is the durable record of a spawn, and no agent outlives a power cut.
  return supervisor.store.transaction(take, { unsynced: true });
}

async function makePlan(
  trial: Trial,
  policy: Standing,
  grant: Grant,
  lease: Pick<Lease, 'token' | 'runnerToken'>,
): Promise<Admitted> {
  const { supervisor, hub, spawn, verdicts } = trial;
  const { sandbox, ...urls } = await during(trial, 'lease', () =>
    reachOf(spawn, grant, policy, supervisor.location, hub),
  );
  const opensDatabase = supervisor.store.sharing?.opensDatabase;
  const { argv, entries, broker, github, network, networkWarnings } = await during(trial, 'credentials', async () => {
    const secrets = await readSecrets(grant, policy.settings, supervisor.secrets);
    const storedHosts = sandbox?.isIsolated ? await storedHostsOf(supervisor.store, spawn.role) : [];
    const remotes = needsRemotes(spawn, grant.profile.github, grant.credentials.github)
      ? await remotesOf(supervisor.location, policy.enclosedBy)
      : [];
    const supplies = { secrets, ...urls, storedHosts, remotes, leaseToken: lease.token, opensDatabase };
    return buildEnvironment(spawn, policy, grant, supplies);
  });
  // Stage 4. Nothing is added to the environment after it.
  const { env, keys, variables, removed } = scrub(entries, opensDatabase);
  const detail = removed.length > 0 ? `removed ${removed.join(', ')}` : 'no storage key got this far';
  verdicts.scrub = { allowed: true, detail, found: { variables } };

  const warnings = Object.values(verdicts).flatMap((verdict) =>
    verdict.allowed && verdict.isWarning ? verdict.detail : [],
  );
  const session = {
    session_id: spawn.id,
    task_id: grant.taskId,
    runner_token: lease.runnerToken,
    tether: spawn.tether,
  };
  return {
    plan: {
      ...session,
      argv,
      env,
      keys,
      sandbox,
      network,
      warnings: [...warnings, ...networkWarnings],
      ...termsOf(policy.settings),
    },
    scopes: policy.scopes,
    broker,
    github,
  };
}

/**
 * A launch can take a while, as when a secret source asks for a passphrase, and be called off meanwhile. Until the
 * session has its account, whoever ends the lease leaves the event to this function, so the chain stays in order.
 */
async function record(trial: Trial, policy: Standing, lease: Lease, { plan, broker, github }: Admitted): Promise<void> {
  const { supervisor, spawn, verdicts } = trial;
  const { store, leases } = supervisor;
  // This ends the lease of a parent whose runner has died unnoticed, and so the ones beneath it.
  if (spawn.parent) await leases.live(spawn.parent.id);
  await requireStillWanted(spawn, lease, store);
  const revoked = (await aclsOf(trial, policy)).map((acl) => lackOfRight(spawn, policy.project, acl)).find(Boolean);
  if (revoked) throw revoked;

  const account = accountOf(spawn.request.argv, verdicts);
  await recordSpawn(supervisor, spawn, policy, account, plan);
  if (plan.sandbox) writeFileSync(sandboxMark(supervisor.location.stateDir), '');
  if (plan.sandbox) markRepository(supervisor.location);
  const complete = async (tables: Tables) => {
    await requireStillWanted(spawn, lease, tables);
    if (plan.sandbox) await tables.trust.countSandboxed();
    await tables.sessions.update(spawn.id, {
      keys: plan.keys,
      account,
      ...(broker && { broker }),
      ...(github && { github }),
    });
  };
  await store.transaction(complete, { unsynced: true }).catch(async (error) => {
    const reason = (await store.sessions.get(spawn.id).catch(() => undefined))?.reason ?? 'lost';
    await supervisor.auditAfterwards(leaseEndedEvent({ id: spawn.id, task_id: plan.task_id, reason }));
    throw error;
  });
}

function aclsOf({ supervisor, spawn }: Trial, policy: Standing) {
  return supervisor.acl.forLaunch(spawn.parent ? [spawn.parent] : [], policy);
}

/** Whatever fails on the way is that step's refusal. */
async function during<Result>({ verdicts }: Trial, step: Step, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    verdicts[step] = refuse(error);
    throw error;
  }
}
