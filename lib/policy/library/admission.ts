import validate from '#validators/admission';
import { evaluateAdmission as evaluate } from '../../admission/evaluate.ts';
import type { AdmissionDecision, AdmissionPolicy, Subject } from '../../admission/types.ts';
import { checkFields, type FieldTypes } from '../../common/fields.ts';
import { type AdmissionBlock, readAdmissionBlock } from '../admission-block.ts';
import { conform } from '../yaml/schema.ts';
import { documentOf } from './document.ts';

const SUBJECT: FieldTypes<Subject> = {
  role: 'string',
  adapter: 'string',
  model: 'string',
  endpoint: 'string',
  sandbox: 'string',
  task_type: 'string',
};

/**
 * Judges a subject by what an `admission:` block holds: any deny refuses, else the first allow admits, else it is refused.
 *
 * @throws PolicyError for a block that `bernstein.yaml` could not hold, and for a missing one.
 */
export function evaluateAdmission(policy: Partial<AdmissionPolicy>, subject: Subject): AdmissionDecision {
  const block = conform<AdmissionBlock>(documentOf('admission', policy, 'evaluateAdmission()'), validate);
  return evaluate(readAdmissionBlock(block), checkFields('the subject', subject, SUBJECT));
}
