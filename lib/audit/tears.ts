// The events with which the chain records damage to itself. A tear is named by its segment and byte offset.
import { isUtf8 } from 'node:buffer';
import type { JsonObject } from '../common/json.ts';
import { sha256 } from '../system/sha256.ts';
import type { Head } from './head.ts';
import { parseLine } from './record.ts';
import type { AuditEvent } from './types.ts';

export const SEGMENT_RESOURCE = 'audit_segment';
export const TORN_RECORD = 'chain.torn_record';
export const END_CUT_OFF = 'chain.end_cut_off';
export const TEAR_ACKNOWLEDGED = 'chain.tear_acknowledged';

/** Seals the `torn` bytes with which a segment of `size` bytes ends. */
export function sealEvent(segment: string, size: number, torn: Buffer): AuditEvent {
  return segmentEvent(TORN_RECORD, 'audit-log', segment, {
    byte_offset: size,
    verified_prefix_offset: size - torn.length,
    torn_bytes_sha256: sha256(torn),
    tear_class: classify(torn),
  });
}

/** Keeps the evidence of a cut, which moving the stored head would otherwise erase. */
export function cutEvent({ segment, offset, hmac }: Head, more?: JsonObject): AuditEvent {
  return segmentEvent(END_CUT_OFF, 'audit-log', segment, { byte_offset: offset, missing_hmac: hmac, ...more });
}

export function acknowledgementEvent(segment: string, offset: number, reason: string): AuditEvent {
  return segmentEvent(TEAR_ACKNOWLEDGED, 'operator', segment, { byte_offset: offset, reason });
}

function segmentEvent(event_type: string, actor: string, segment: string, details: JsonObject): AuditEvent {
  return { event_type, actor, resource_type: SEGMENT_RESOURCE, resource_id: segment, details: { segment, ...details } };
}

function classify(torn: Buffer): string {
  if (torn.length === 0) return 'unterminated_record';
  const [line, ...others] = torn.toString('latin1').split('\n').filter(Boolean);
  if (line === undefined || others.length > 0 || !isUtf8(torn)) return 'garbage_bytes';
  const record = parseLine(line);
  if (record === undefined) return 'partial_record';
  return 'hmac' in record && isSpacedAsPython(line) ? 'invalid_hmac' : 'non_canonical';
}

/** Printable ASCII, in which the only spaces outside strings are one after each comma and colon. */
function isSpacedAsPython(line: string): boolean {
  const structure = line.replace(/\\./g, '').replace(/"[^"]*"/g, '""');
  return !/[^ -~]/.test(line) && !/[,:](?! )|(?<![,:]) /.test(structure);
}
