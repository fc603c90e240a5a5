import type { JsonObject } from '../common/json.ts';
import { recordError } from './folder.ts';
import { readLines } from './lines.ts';
import { type SizedSegment, snapshotChain } from './lock.ts';
import { pythonJson, strictJson } from './python-json.ts';
import { parseLine } from './record.ts';

export interface Query {
  eventType?: string;
  actor?: string;
  resourceId?: string;
  /** Milliseconds since the epoch. */
  since?: number;
  limit: number;
}

export interface Match {
  record: JsonObject;
  /** The record in printable ASCII, with its numbers as they were written if JSON has them. */
  json: string;
  start: number;
}

/** Most queries are answered by this much of a live segment's end. */
const RECENT_BYTES = 256 * 1024;

/**
 * The newest events that match, oldest first. One pass finds where they begin and another yields them, so that no
 * limit makes them pile up in memory. Signatures are not checked, and a line that is no event is passed over.
 */
export async function* queryChain(recordsDir: string, query: Query): AsyncGenerator<Match[]> {
  const parts: { segment: SizedSegment; from: number }[] = [];
  let wanted = query.limit;
  for (const segment of (await snapshotChain(recordsDir)).reverse()) {
    if (wanted === 0) break;
    const recent = segment.archived ? 0 : Math.max(0, segment.size - RECENT_BYTES);
    let starts = await lastStarts(matchesIn(segment, recent, query), wanted);
    if (starts.length < wanted && recent > 0) starts = await lastStarts(matchesIn(segment, 0, query), wanted);
    if (starts[0] !== undefined) parts.unshift({ segment, from: starts[0] });
    wanted -= starts.length;
  }
  for (const { segment, from } of parts) yield* matchesIn(segment, from, query);
}

async function lastStarts(batches: AsyncIterable<Match[]>, count: number): Promise<number[]> {
  let starts: number[] = [];
  for await (const matches of batches) {
    starts.push(...matches.map(({ start }) => start));
    if (starts.length > 2 * count) starts = starts.slice(-count);
  }
  return starts.slice(-count);
}

/** `from` may fall inside a line, whose remainder is no event. */
async function* matchesIn(segment: SizedSegment, from: number, query: Query): AsyncGenerator<Match[]> {
  const skipped = segment.archived ? 0 : from;
  try {
    for await (const lines of readLines(segment, segment.size, skipped)) {
      yield lines.flatMap(({ text, start: offset }) => {
        const start = skipped + offset;
        if (start < from) return [];
        const isAscii = !/[^ -~]/.test(text);
        const record = parseLine(isAscii ? text : Buffer.from(text, 'latin1').toString());
        return record && isMatch(record, query)
          ? { record, json: isAscii ? strictJson(text) : pythonJson(record), start }
          : [];
      });
    }
  } catch (error) {
    throw recordError('read the audit chain', segment.path, error);
  }
}

function isMatch(record: JsonObject, { eventType, actor, resourceId, since }: Query): boolean {
  return (
    typeof record.event_type === 'string' &&
    typeof record.timestamp === 'string' &&
    (eventType === undefined || record.event_type === eventType) &&
    (actor === undefined || record.actor === actor) &&
    (resourceId === undefined || record.resource_id === resourceId) &&
    (since === undefined || Date.parse(record.timestamp) >= since)
  );
}
