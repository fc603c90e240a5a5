import { inEvaluationOrder, ruleMatches } from './match.ts';
import { pythonRepr } from './python-repr.ts';
import type { AdmissionDecision, AdmissionGates, AdmissionMode, AdmissionPolicy, Subject } from './types.ts';

const NO_GATE = 'no admission policy declared';

/** What each mode adds to the reason of a refusal, and how that refusal ranks against the other gate's. */
const MODES = {
  enforce: { note: '', severity: 3 },
  warn: { note: ' (warn-only)', severity: 2 },
  off: { note: ' (enforcement off)', severity: 1 },
} as const;

/** Judges a spawn by one `admission:` block: any deny refuses, else the first allow admits, else it is refused. */
export function evaluateAdmission(policy: AdmissionPolicy | undefined, subject: Subject): AdmissionDecision {
  if (policy) return judge(policy, subject, '');
  return { allowed: true, effect: 'none', mode: 'off', reason: NO_GATE, rule_id: '', subject };
}

/** Judges a spawn by the project's block and the operator's ceiling, each in its own mode. */
export function admit(gates: AdmissionGates, subject: Subject): AdmissionDecision {
  return decidingGate(gates, subject).decision;
}

/** The gate with the harsher answer. Of two equal refusals it is the ceiling, which no edit of the project lifts. */
export function decidingGate(
  { project, operator }: AdmissionGates,
  subject: Subject,
): { gate: keyof AdmissionGates; decision: AdmissionDecision } {
  const own = evaluateAdmission(project, subject);
  const ceiling = operator && judge(operator, subject, 'operator:');
  const ceilingDecides = ceiling && (!project || (wouldRefuse(ceiling) && severityOf(ceiling) >= severityOf(own)));
  return ceilingDecides ? { gate: 'operator', decision: ceiling } : { gate: 'project', decision: own };
}

/** The one mode that stands for both gates: the stricter. With no gate it is `off`, as in a decision record. */
export function modeInForce({ project, operator }: AdmissionGates): AdmissionMode {
  const [own, ceiling] = [project?.mode ?? 'off', operator?.mode ?? 'off'];
  return MODES[ceiling].severity > MODES[own].severity ? ceiling : own;
}

/** Whether the rules said no, even if `warn` or `off` then let the spawn through. */
export function wouldRefuse({ effect, reason }: AdmissionDecision): boolean {
  return effect !== 'allow' && reason !== NO_GATE;
}

/** A refusal that `warn` mode lets through. */
export function isWarning(decision: AdmissionDecision): boolean {
  return decision.mode === 'warn' && wouldRefuse(decision);
}

function judge({ mode, rules }: AdmissionPolicy, subject: Subject, idPrefix: string): AdmissionDecision {
  const rule = inEvaluationOrder(rules).find((candidate) => ruleMatches(candidate, subject));
  const effect = rule?.effect ?? 'none';
  const rule_id = idPrefix + (rule?.id ?? '');
  if (effect === 'allow') {
    return { allowed: true, effect, mode, reason: `admitted by rule ${pythonRepr(rule_id)}`, rule_id, subject };
  }
  const refusal = rule ? `admission denied by rule ${pythonRepr(rule_id)}` : 'no admission rule matched';
  return { allowed: mode !== 'enforce', effect, mode, reason: refusal + MODES[mode].note, rule_id, subject };
}

function severityOf(decision: AdmissionDecision): number {
  return wouldRefuse(decision) ? MODES[decision.mode].severity : 0;
}
