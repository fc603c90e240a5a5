import { admit, isWarning } from '../admission/evaluate.ts';
import { explainRefusal } from '../admission/explain.ts';
import type { Subject } from '../admission/types.ts';
import { RefusedError } from '../common/errors.ts';
import type { JudgedSpawn } from './types.ts';

/** Stage 1: the project's block and the operator's ceiling must both admit the subject. */
export function admitSpawn({ policy, account }: JudgedSpawn, subject: Subject): void {
  const decision = admit(policy.admission, subject);
  account.note({ decision });
  if (!decision.allowed) {
    const { message, hint } = explainRefusal(policy.admission, decision);
    throw new RefusedError(message, { hint });
  }
  if (isWarning(decision)) account.warn('admission', explainRefusal(policy.admission, decision).message);
  else account.pass('admission', decision.reason);
}
