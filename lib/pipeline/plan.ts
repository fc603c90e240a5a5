import { leaseTerm, renewalInterval } from '../common/lease-time.ts';
import type { ScrubbedEnv } from '../credentials/scrub.ts';
import type { Granted } from './credentials.ts';
import type { DescribedSpawn } from './describe.ts';
import type { GrantedLease } from './lease.ts';
import type { JudgedSpawn, LaunchPlan } from './types.ts';

export function planOf(
  spawn: JudgedSpawn,
  { sandbox }: DescribedSpawn,
  lease: GrantedLease,
  granted: Granted,
  env: ScrubbedEnv,
): LaunchPlan {
  const { settings } = spawn.policy;
  return {
    session_id: spawn.id,
    task_id: lease.taskId,
    argv: granted.argv,
    env,
    keys: granted.keys.filter((name) => Object.hasOwn(env, name)),
    sandbox,
    runner_token: lease.runnerToken,
    tether: spawn.tether,
    lease_ttl_ms: leaseTerm(settings.leaseTtlMs),
    renew_every_ms: renewalInterval(settings.leaseTtlMs),
    stop_grace_ms: settings.stopGraceMs,
    log_bytes: settings.limits.logBytes,
    warnings: spawn.account.warnings,
  };
}
