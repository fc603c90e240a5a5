import { join } from 'node:path';
import type { AdmissionDecision } from '../admission/types.ts';
import { checkName } from '../common/names.ts';
import { syncDirectory } from '../system/files.ts';
import { createWhole, prepareFolder, recordError } from './folder.ts';
import { pythonJson } from './python-json.ts';

const FOLDER = ['runtime', 'spawn_admission'];

/** Writes `runtime/spawn_admission/<session id>.json` to disk. It never replaces an earlier record. */
export function writeDecisionRecord(recordsDir: string, sessionId: string, decision: AdmissionDecision): void {
  const { allowed, effect, mode, reason, rule_id, subject } = decision;
  const record = { allowed, effect, mode, reason, rule_id, session_id: checkName('session id', sessionId), subject };
  const path = decisionRecordPath(recordsDir, sessionId);
  try {
    const folder = prepareFolder(recordsDir, ...FOLDER);
    createWhole(path, pythonJson(record, 2));
    syncDirectory(folder);
  } catch (error) {
    throw recordError('write the decision record', path, error);
  }
}

export function decisionRecordFolder(recordsDir: string): string {
  return join(recordsDir, ...FOLDER);
}

export function decisionRecordPath(recordsDir: string, sessionId: string): string {
  return join(decisionRecordFolder(recordsDir), `${sessionId}.json`);
}
