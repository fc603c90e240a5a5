import type { JsonObject } from '../common/json.ts';
import { recordError } from './folder.ts';
import { readLines } from './lines.ts';
import { pythonJson } from './python-json.ts';
import { parseObject } from './record.ts';
import { type SizedSegment, snapshotChain } from './snapshot.ts';

export interface Query {
  eventType?: string;
  actor?: string;
  /** Milliseconds since the epoch. */
  since?: number;
  limit: number;
}

export interface Match {
  record: JsonObject;
  /** The record in printable ASCII, with its numbers as they were written. */
  json: string;
  start: number;
}

/**
 * The newest events that match, oldest first. One pass finds where they begin and another yields them, so that no
 * limit makes them pile up in memory. Signatures are not checked, and a line that is no event is passed over.
 */
export async function* queryChain(recordsDir: string, query: Query): AsyncGenerator<Match[]> {
  const parts: { segment: SizedSegment; from: number }[] = [];
  let wanted = query.limit;
  for (const segment of (await snapshotChain(recordsDir)).reverse()) {
    if (wanted === 0) break;
    const starts: number[] = [];
    for await (const matches of matchesIn(segment, 0, query)) for (const { start } of matches) starts.push(start);
    const taken = Math.min(wanted, starts.length);
    const from = starts[starts.length - taken];
    if (from !== undefined) parts.unshift({ segment, from });
    wanted -= taken;
  }
  for (const { segment, from } of parts) yield* matchesIn(segment, from, query);
}

async function* matchesIn(segment: SizedSegment, from: number, query: Query): AsyncGenerator<Match[]> {
  try {
    for await (const lines of readLines(segment, segment.size)) {
      yield lines.flatMap(({ text, start }) => {
        if (start < from) return [];
        const isAscii = !/[^ -~]/.test(text);
        const record = parseObject(isAscii ? text : Buffer.from(text, 'latin1').toString());
        return record && isMatch(record, query) ? { record, json: isAscii ? text : pythonJson(record), start } : [];
      });
    }
  } catch (error) {
    throw recordError('read the audit chain', segment.path, error);
  }
}

function isMatch(record: JsonObject, { eventType, actor, since }: Query): boolean {
  return (
    typeof record.event_type === 'string' &&
    typeof record.timestamp === 'string' &&
    (eventType === undefined || record.event_type === eventType) &&
    (actor === undefined || record.actor === actor) &&
    (since === undefined || Date.parse(record.timestamp) >= since)
  );
}
