// What is done when the project's chain and the state directory have parted. It is rare, and may read the whole chain.
import { mkdtempSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { appendEvents } from './append.ts';
import { copySegment, pathIn, sameBytes } from './copy.ts';
import { prepareFolder, sizeOf } from './folder.ts';
import { wholeLinesOf } from './lines.ts';
import { authenticRecord, type SignedRecord } from './record.ts';
import { allSegments, type Segment } from './segments.ts';
import { findEnd } from './tail.ts';
import { cutEvent, SEGMENT_RESOURCE } from './tears.ts';

const BATCH_BYTES = 1024 * 1024;

/**
 * Gives the project the copy's chain, and a finding that says so. Files that hold anything else are set aside, and
 * the authentic events that only they have are carried over. The copy is written first, so a crash hides nothing.
 */
export async function mendFromCopy(folder: string, copy: string, key: Buffer): Promise<void> {
  const strays = allSegments(folder).filter((segment) => !isStartOf(segment.path, pathIn(copy, segment)));
  const aside = strays.length > 0 ? mkdtempSync(join(dirname(copy), 'set-aside-')) : undefined;
  if (aside) for (const segment of strays) copySegment(segment, aside);

  const news = new Set<string>();
  for await (const { record } of recordsOf(strays, key)) {
    // Their offsets are those of another chain, where an acknowledgement meant something else.
    if (record.resource_type !== SEGMENT_RESOURCE) news.add(record.hmac);
  }
  if (news.size > 0) for await (const { record } of recordsOf(allSegments(copy), key)) news.delete(record.hmac);

  const { hmac, last } = await findEnd(copy, key);
  const end = { segment: last?.segment.name ?? allSegments(copy).at(-1)?.name ?? '', offset: last?.size ?? 0, hmac };
  const restored = { restored: true, set_aside: aside ?? null, carried_over: news.size };
  await appendEvents(copy, key, undefined, [cutEvent(end, restored)]);
  await carryOver(strays, copy, key, (record) => news.delete(record.hmac));

  if (strays.some(({ archived }) => archived)) prepareFolder(folder, 'archive');
  for (const { path } of strays) rmSync(path);
  for (const segment of allSegments(copy)) {
    if (!isStartOf(segment.path, pathIn(folder, segment))) copySegment(segment, folder);
  }
}

/** Appends the authentic events of `segments` to the chain in `folder`, as they were but for their links. */
export async function carryOver(
  segments: Segment[],
  folder: string,
  key: Buffer,
  isWanted = (record: SignedRecord): boolean => record.resource_type !== SEGMENT_RESOURCE,
): Promise<void> {
  const batch: string[] = [];
  let size = 0;
  for await (const { record, line } of recordsOf(segments, key)) {
    if (!isWanted(record)) continue;
    batch.push(line);
    size += line.length;
    if (size < BATCH_BYTES) continue;
    await appendEvents(folder, key, undefined, batch.splice(0));
    size = 0;
  }
  if (batch.length > 0) await appendEvents(folder, key, undefined, batch);
}

function isStartOf(path: string, other: string): boolean {
  return sizeOf(other) > 0 && sameBytes(path, other);
}

async function* recordsOf(segments: Segment[], key: Buffer): AsyncGenerator<{ record: SignedRecord; line: string }> {
  for await (const line of wholeLinesOf(segments)) {
    const record = authenticRecord(key, line);
    if (record) yield { record, line };
  }
}
