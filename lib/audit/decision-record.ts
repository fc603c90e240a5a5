import {
  closeSync,
  constants,
  existsSync,
  fdatasync,
  fsync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { checkName } from '../common/names.ts';
import type { AdmissionDecision } from '../rules/admission/types.ts';
import { createIfAbsent } from '../system/files.ts';
import { fillIfEmpty, openRecordFile, prepareFolder, recordError, sizeOf } from './folder.ts';
import { copyDirOf, hasRoot, makeStateDirectory, type Places } from './places.ts';
import { pythonJson } from './python-json.ts';

const FOLDER = ['runtime', 'spawn_admission'];

/** In the copy: it has been compared with the project's folder, and has had nothing of its own since. */
const IN_STEP = '.in-step';

/** Far more than any launch writes. A cloned repository may have put a file of any size there. */
const MAX_RECORD_BYTES = 16 * 1024 * 1024;

/** Starts the reason of a spawn that was refused before any rule could be tried. */
export const NOT_JUDGED = 'not judged:';

/** Writes `runtime/spawn_admission/<session id>.json` to disk. It never replaces an earlier record. */
export async function writeDecisionRecord(
  places: Places,
  sessionId: string,
  decision: AdmissionDecision,
): Promise<void> {
  const { allowed, effect, mode, reason, rule_id, subject } = decision;
  const record = { allowed, effect, mode, reason, rule_id, session_id: checkName('session id', sessionId), subject };
  const text = pythonJson(record, 2);
  const path = decisionRecordPath(places.recordsDir, sessionId);
  const copyDir = copyDirOf(places);
  try {
    makeStateDirectory(places);
    const copy = copyDir && prepareFolder(copyDir, ...FOLDER);
    if (copy && !hasRoot(places)) {
      rmSync(join(copy, IN_STEP), { force: true });
      return createIfAbsent(join(copy, `${sessionId}.json`), text, { mode: 0o644, flush: true });
    }
    // Listing the folders at each launch would cost more with every record. What removes them takes `.gitignore` too.
    if (copy && ![join(copy, IN_STEP), join(dirname(path), '.gitignore')].every(existsSync)) exchange(places, copy);
    prepareFolder(places.recordsDir, ...FOLDER);
    await createSynced(path, text);
    if (copy) writeFileSync(join(copy, `${sessionId}.json`), text);
  } catch (error) {
    throw recordError('write the decision record', path, error);
  }
}

/** Gives the project and the state directory's copy each the records that only the other has. */
export function restoreDecisionRecords(places: Places): void {
  const copyDir = copyDirOf(places);
  if (copyDir === undefined || !existsSync(places.stateDir)) return;
  if (![places.recordsDir, copyDir].map(decisionRecordFolder).some(existsSync)) return;
  try {
    exchange(places, prepareFolder(copyDir, ...FOLDER));
  } catch (error) {
    throw recordError('restore the decision records', decisionRecordFolder(places.recordsDir), error);
  }
}

export function decisionRecordFolder(recordsDir: string): string {
  return join(recordsDir, ...FOLDER);
}

export function decisionRecordPath(recordsDir: string, sessionId: string): string {
  return join(decisionRecordFolder(recordsDir), `${sessionId}.json`);
}

/** The mark is away meanwhile, so that the next launch finishes an exchange that was cut short. */
function exchange({ recordsDir }: Places, copy: string): void {
  const mark = join(copy, IN_STEP);
  const wasInStep = existsSync(mark);
  rmSync(mark, { force: true });
  const folder = prepareFolder(recordsDir, ...FOLDER);
  copyMissing(folder, copy, wasInStep);
  copyMissing(copy, folder, wasInStep);
  writeFileSync(mark, '');
}

/** One that was cut short may have left an empty file, which a listing does not show. */
function copyMissing(from: string, to: string, wasInStep: boolean): void {
  const whole = new Set(wasInStep ? readdirSync(to) : []);
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    if (!entry.isFile() || !entry.name.endsWith('.json') || whole.has(entry.name)) continue;
    if (sizeOf(join(from, entry.name)) > MAX_RECORD_BYTES) continue;
    const text = readFileSync(join(from, entry.name), 'utf8');
    // An empty one is still being written.
    if (text !== '') fillIfEmpty(join(to, entry.name), text);
  }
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
