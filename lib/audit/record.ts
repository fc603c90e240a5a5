// One line of the chain. Lines are held as latin1 text, so that a character is a byte and no byte is lost.
import { createHmac, hkdfSync } from 'node:crypto';
import type { JsonObject } from '../common/json.ts';
import { parseObject } from '../common/json.ts';
import { pythonJson, strictJson } from './python-json.ts';
import type { AuditEvent } from './types.ts';

/** What the first record is chained to. */
export const GENESIS = '0'.repeat(64);

/** No longer line is held in memory. Bernstein sets no limit, so this is as much as a string can safely take. */
export const MAX_LINE_BYTES = 256 * 1024 * 1024;

/** Signs by scheme 1, which every version of Bernstein accepts. */
export function signRecord(key: Buffer, prev_hmac: string, event: AuditEvent, time: Date) {
  const { actor, details, event_type, resource_id, resource_type } = event;
  const timestamp = time.toISOString().replace('Z', '000Z');
  // The members are in order, and the signature goes between these two halves.
  const before = `${pythonJson({ actor, details, event_type }).slice(0, -1)}, `;
  const after = pythonJson({ prev_hmac, resource_id, resource_type, timestamp }).slice(1);
  return signBetween(key, 1, prev_hmac, before, after);
}

export type SignedRecord = JsonObject & { hmac: string; prev_hmac: string };

/** The line's record, if a holder of the key wrote exactly these bytes. Its place in the chain is not checked. */
export function authenticRecord(key: Buffer, line: string): SignedRecord | undefined {
  const record = parseLine(line);
  if (record === undefined || !isSigned(record)) return undefined;
  // Writing the record out again would change floats and big integers, so the member is cut from the bytes. No
  // signed text can hold its own signature, so the first match is the top-level one.
  const body = line.replace(`"hmac": "${record.hmac}", `, '');
  return signatureOf(key, record.scheme, record.prev_hmac + body) === record.hmac ? record : undefined;
}

/** Signs an authentic line again, to follow `prev_hmac`. Its other bytes stay as they are. */
export function relink(key: Buffer, prev_hmac: string, line: string) {
  const record = parseLine(line) as SignedRecord;
  const member = `"hmac": "${record.hmac}", `;
  const at = line.indexOf(member);
  const before = line.slice(0, at);
  const after = line
    .slice(at + member.length)
    .replace(`"prev_hmac": "${record.prev_hmac}"`, `"prev_hmac": "${prev_hmac}"`);
  return signBetween(key, record.scheme, prev_hmac, before, after);
}

export function parseLine(line: string): JsonObject | undefined {
  return line.startsWith('{') ? parseObject(strictJson(line)) : undefined;
}

/** The signature does not cover where the `hmac` member stands, so that is checked here. */
function isSigned(record: JsonObject): record is SignedRecord {
  if (typeof record.hmac !== 'string' || typeof record.prev_hmac !== 'string') return false;
  const names = Object.keys(record);
  return names.indexOf('hmac') === names.filter((name) => name < 'hmac').length;
}

function signBetween(key: Buffer, scheme: unknown, prev_hmac: string, before: string, after: string) {
  const hmac = signatureOf(key, scheme, prev_hmac + before + after);
  return { hmac, line: `${before}"hmac": "${hmac}", ${after}` };
}

function signatureOf(key: Buffer, scheme: unknown, signed: string): string {
  return scheme === 2 ? mac(schemeTwoKey(key), `bernstein:audit:v2${signed}`) : mac(key, signed);
}

function mac(key: Buffer, text: string): string {
  return createHmac('sha256', key).update(text, 'latin1').digest('hex');
}

const schemeTwoKeys = new WeakMap<Buffer, Buffer>();

function schemeTwoKey(key: Buffer): Buffer {
  const derived = schemeTwoKeys.get(key) ?? Buffer.from(hkdfSync('sha256', key, '', 'audit', 32));
  schemeTwoKeys.set(key, derived);
  return derived;
}
