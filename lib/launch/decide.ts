// The first step of a launch, and all of a dry run's judgement. It reads nothing and writes nothing.

import type { Payer } from '../common/budget.ts';
import { HELD_WARNING, type Standing } from '../policy/in-force.ts';
import type { Acl } from '../rules/acl/acl.ts';
import { nearMisses } from '../rules/admission/lint.ts';
import type { Limited } from '../sessions/throttle.ts';
import { admitSubject } from './admission.ts';
import { type Credentials, chooseCredentials } from './credentials.ts';
import { mayLease, type Occupancy } from './lease.ts';
import type { Spawn } from './spawn.ts';
import { type Described, describeSpawn } from './subject.ts';
import type { Passed, Verdicts } from './verdict.ts';

const USUAL = { models: 8, characters: 512 };

/** All that is known when a spawn is judged. One reading of the policies judges it from first stage to last. */
export interface Facts {
  policy: Standing;
  /** Each must allow. They include the stored entries and the caller's lease. */
  acls: readonly Acl[];
  occupancy: Occupancy;
}

export type Grant = Described & { credentials: Credentials; taskId: string; payer?: Payer };

export function decide(
  spawn: Spawn,
  { policy, acls, occupancy }: Facts,
  limited: Limited,
): { verdicts: Verdicts; grant?: Grant } {
  const subject = describeSpawn(spawn, policy, occupancy.task, limited);
  if (!subject.allowed) return { verdicts: { subject } };
  const admit = () => admitSubject(spawn, policy, subject);
  const admission = isOfUsualSize(subject) ? admit() : limited(admit);
  if (!admission.allowed) return { verdicts: { subject, admission } };
  const lease = mayLease(spawn, subject, policy.project, acls, occupancy);
  if (!lease.allowed) return { verdicts: { subject, admission, lease } };
  const credentials = chooseCredentials(spawn, policy, acls, subject);
  const verdicts = { subject, admission, lease, credentials };
  return credentials.allowed ? { verdicts, grant: { ...subject, credentials, taskId: lease.taskId } } : { verdicts };
}

/** The time to admit such a subject depends on the number of rules, which is not the agent's doing. */
function isOfUsualSize({ subject, command: { otherModels } }: Described): boolean {
  const values = [...Object.values(subject), ...otherModels.map(({ value }) => value)];
  return otherModels.length <= USUAL.models && values.join('').length <= USUAL.characters;
}

/** That the policies could be read, and what is odd about them. */
export function policyVerdict({ hash, sources, held, admission }: Standing): Passed {
  const misses = Object.values(admission).flatMap((gate) => (gate ? nearMisses(gate) : []));
  const warnings = [...(held ? [HELD_WARNING] : []), ...new Set(misses)];
  const detail = warnings.join('; ') || [...new Set(sources.map(({ path }) => path))].join(', ');
  return { allowed: true, detail, isWarning: warnings.length > 0, found: { policy_hash: hash } };
}
