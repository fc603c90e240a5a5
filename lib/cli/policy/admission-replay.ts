import { existsSync } from 'node:fs';
import { opendir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import validate from '#validators/decision-record';
import { decisionRecordFolder, NOT_JUDGED, restoreDecisionRecords } from '../../audit/decision-record.ts';
import { counted } from '../../common/text.ts';
import { POLICY_LIMIT, readPolicyBytes } from '../../policy/read-file.ts';
import { admit, isForUnknownModel, wouldRefuse } from '../../rules/admission/evaluate.ts';
import type { AdmissionDecision, AdmissionGates, Subject } from '../../rules/admission/types.ts';
import { restoreOrWarn } from '../audit/chain-of.ts';
import type { ProjectOptions } from '../options.ts';
import { print, printDiagnostic, printJson } from '../terminal/output.ts';
import { type Cell, printTable } from '../terminal/table.ts';
import { SUBJECT_HEADER, subjectCells } from './admission-check.ts';
import { locateAsServed } from './served-location.ts';
import { readAllGates } from './standing.ts';

type DecisionRecord = AdmissionDecision & { session_id: string };

/** `warn` is a refusal that the mode let through. */
type Outcome = { decision: 'allow' | 'warn' | 'refuse'; rule_id: string; reason: string };

type Replay = {
  replayed: number;
  /** The spawns whose outcome would differ, by session id. */
  changed: { session_id: string; subject: Subject; before: Outcome; after: Outcome }[];
  /** How many others keep their outcome, but by another rule. */
  rule_changed: number;
  /** How many were refused before admission. Their records hold no observed subject, so they are skipped. */
  not_judged: number;
  /** The files that are no decision record. */
  unreadable: string[];
};

const COLOURS = { allow: 'green', warn: 'yellow', refuse: 'red' } as const;

export async function replayAdmission(options: ProjectOptions & { policy?: string }): Promise<void> {
  const location = await locateAsServed(options);
  const { gates } = await readAllGates(location, options.policy && resolve(options.policy));
  if (gates.project === undefined) printDiagnostic('warning', 'the policy has no `admission:` block');
  await restoreOrWarn(() => restoreDecisionRecords(location));
  const replay = await replayDecisions(decisionRecordFolder(location.recordsDir), gates);
  for (const path of replay.unreadable) printDiagnostic('warning', `skipped ${path}, which is no decision record`);
  if (options.json) printJson(replay);
  else printReplay(replay);
}

function printReplay({ replayed, changed, rule_changed, not_judged }: Replay): void {
  const rows = changed.map(({ session_id, subject, before, after }) => [
    session_id,
    ...subjectCells(subject),
    outcomeCell(before),
    outcomeCell(after),
    after.rule_id || '-',
  ]);
  if (rows.length > 0) printTable(['SESSION', ...SUBJECT_HEADER, 'WAS', 'NOW', 'RULE'], rows);
  const spawns = counted(replayed, 'recorded spawn');
  print(`Of ${spawns}, ${changed.length} would have another outcome, and ${rule_changed} the same by another rule.`);
  if (not_judged > 0) print(`Skipped ${not_judged} more, refused before admission.`);
}

function outcomeCell({ decision }: Outcome): Cell {
  return { text: decision, colour: COLOURS[decision] };
}

/** Judges every recorded spawn again. Only those that change are kept in memory. */
async function replayDecisions(folder: string, gates: AdmissionGates): Promise<Replay> {
  const replay: Replay = { replayed: 0, changed: [], rule_changed: 0, not_judged: 0, unreadable: [] };
  for await (const { name } of existsSync(folder) ? await opendir(folder) : []) {
    if (!name.endsWith('.json')) continue;
    const path = join(folder, name);
    const record = readRecord(path);
    if (record === undefined) {
      replay.unreadable.push(path);
      continue;
    }
    if (record.reason.startsWith(NOT_JUDGED)) {
      replay.not_judged++;
      continue;
    }
    const { session_id, subject } = record;
    const [before, after] = [outcomeOf(record), outcomeOf(admit(gates, subject, isForUnknownModel(record)))];
    replay.replayed++;
    if (before.decision !== after.decision) replay.changed.push({ session_id, subject, before, after });
    else if (before.rule_id !== after.rule_id) replay.rule_changed++;
  }
  replay.changed.sort((a, b) => (a.session_id < b.session_id ? -1 : 1));
  replay.unreadable.sort();
  return replay;
}

function outcomeOf(decision: AdmissionDecision): Outcome {
  const { allowed, rule_id, reason } = decision;
  if (!allowed) return { decision: 'refuse', rule_id, reason };
  return { decision: wouldRefuse(decision) ? 'warn' : 'allow', rule_id, reason };
}

function readRecord(path: string): DecisionRecord | undefined {
  try {
    const record: unknown = JSON.parse(String(readPolicyBytes(path, POLICY_LIMIT)));
    return validate(record) ? (record as DecisionRecord) : undefined;
  } catch {
    return undefined;
  }
}
