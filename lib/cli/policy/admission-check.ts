import type { Location } from '../../policy/location.ts';
import { admit, isForUnknownModel, modeInForce, wouldRefuse } from '../../rules/admission/evaluate.ts';
import { explainRefusal } from '../../rules/admission/explain.ts';
import type { AdmissionDecision, AdmissionGates, Subject } from '../../rules/admission/types.ts';
import type { ProjectOptions } from '../options.ts';
import { print, printDiagnostic, printJson } from '../terminal/output.ts';
import { runCheck } from '../terminal/problems.ts';
import { type Cell, printTable } from '../terminal/table.ts';
import { assumedAxes, selectedSubjects } from './selected-subjects.ts';
import { locateAsServed } from './served-location.ts';
import { readAllGates } from './standing.ts';

type CheckOptions = ProjectOptions & Partial<Omit<Subject, 'task_type'>> & { taskType?: string };

export const SUBJECT_HEADER = ['ROLE', 'ADAPTER', 'MODEL', 'ENDPOINT', 'SANDBOX'];

export async function checkAdmission(options: CheckOptions): Promise<void> {
  const location = await locateAsServed(options);
  await runCheck(options, () => printDecisions(location, options));
}

export function subjectCells({ role, adapter, model, endpoint, sandbox }: Subject): string[] {
  return [role, adapter, model, endpoint, sandbox].map((value) => value || '-');
}

/** Returns whether every row is allowed. Stdout is in Bernstein's format, so anything more goes to stderr. */
async function printDecisions(location: Location, options: CheckOptions): Promise<boolean> {
  const { gates, executors, backendOf } = await readAllGates(location);
  const pinned = { ...options, task_type: options.taskType };
  const subjects = selectedSubjects(executors, pinned, backendOf);
  const decisions = subjects.map((subject) => admit(gates, subject));
  const mode = modeInForce(gates);
  const hasGate = Object.values(gates).some(Boolean);

  if (options.json) printJson({ mode, rows: decisions.map(jsonRow) });
  else if (!hasGate) print('No admission policy declared - every executor the config selects is allowed.');
  else {
    print(`Admission policy mode: ${mode}`);
    printTable([...SUBJECT_HEADER, 'DECISION', 'RULE'], decisions.map(tableRow));
  }
  if (hasGate) printNotes(gates, decisions, assumedAxes(subjects, pinned));
  return decisions.every(({ allowed }) => allowed);
}

function tableRow({ subject, allowed, rule_id }: AdmissionDecision): Cell[] {
  const verdict: Cell = allowed ? { text: 'allow', colour: 'green' } : { text: 'refuse', colour: 'red' };
  return [...subjectCells(subject), verdict, rule_id || '-'];
}

function jsonRow({ subject, allowed, reason, rule_id }: AdmissionDecision) {
  const { adapter, endpoint, model, role, sandbox, task_type } = subject;
  const decision = allowed ? 'allow' : 'refuse';
  return { adapter, decision, endpoint, model, reason, role, rule_id, sandbox, task_type };
}

function printNotes(gates: AdmissionGates, decisions: AdmissionDecision[], assumed: [string, string][]): void {
  if (gates.operator) printDiagnostic('note', `the operator's ceiling applies, in mode ${gates.operator.mode}`);
  for (const decision of decisions.filter(wouldRefuse)) {
    printDiagnostic('note', `${decision.subject.role}: ${explainRefusal(gates, decision).message}`);
  }
  for (const { subject } of decisions.filter(({ allowed, subject }) => allowed && subject.model === '')) {
    const doubted = admit(gates, subject, true);
    if (wouldRefuse(doubted) && isForUnknownModel(doubted))
      printDiagnostic(
        'note',
        `${subject.role}: without --model or --broker, ${explainRefusal(gates, doubted).message}`,
      );
  }
  if (decisions.some(({ subject }) => /[?#]/.test(subject.endpoint))) {
    printDiagnostic('note', "--endpoint was judged as typed, but a real spawn's is judged without its query");
  }
  if (assumed.length === 0) return;
  const axes = assumed.map(([axis, value]) => `${axis} \`${value}\``).join(' and ');
  printDiagnostic('note', `assumed ${axes}; to see what a real spawn observes, use \`run --dry-run\``);
}
