import { closeSync, constants, fdatasync, fsync, openSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import type { AdmissionDecision } from '../admission/types.ts';
import { checkName } from '../common/names.ts';
import { openRecordFile, prepareFolder, recordError } from './folder.ts';
import { pythonJson } from './python-json.ts';

const FOLDER = ['runtime', 'spawn_admission'];

/** Starts the reason of a spawn that was refused before any rule could be tried. */
export const NOT_JUDGED = 'not judged:';

/** Writes `runtime/spawn_admission/<session id>.json` to disk. It never replaces an earlier record. */
export async function writeDecisionRecord(
  recordsDir: string,
  sessionId: string,
  decision: AdmissionDecision,
): Promise<void> {
  const { allowed, effect, mode, reason, rule_id, subject } = decision;
  const record = { allowed, effect, mode, reason, rule_id, session_id: checkName('session id', sessionId), subject };
  const path = decisionRecordPath(recordsDir, sessionId);
  try {
    prepareFolder(recordsDir, ...FOLDER);
    await createSynced(path, pythonJson(record, 2));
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

/** The syncs leave the event loop free for other launches, and for the broker's streams. A failure leaves no file. */
async function createSynced(path: string, text: string): Promise<void> {
  const file = openRecordFile(path, constants.O_WRONLY | constants.O_CREAT | constants.O_EXCL);
  let folder: number | undefined;
  try {
    writeFileSync(file, text);
    await promisify(fdatasync)(file);
    folder = openSync(dirname(path), 'r');
    await promisify(fsync)(folder);
  } catch (error) {
    rmSync(path, { force: true });
    throw error;
  } finally {
    closeSync(file);
    if (folder !== undefined) closeSync(folder);
  }
}
