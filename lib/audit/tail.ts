// What an append needs to know of the chain, found without reading more than its end.

import { constants, fstatSync, readSync } from 'node:fs';
import { withRecordFile } from './folder.ts';
import type { Head } from './head.ts';
import { isDamagedArchive, readLines } from './lines.ts';
import { authenticRecord, GENESIS, MAX_LINE_BYTES } from './record.ts';
import { archivedSegments, liveSegments, type Segment } from './segments.ts';

interface SegmentTail {
  segment: Segment;
  size: number;
  /** Of its last authentic line. */
  hmac: string | undefined;
  /** The bytes after that line; absent when the segment ends as it should. */
  torn: Buffer | undefined;
}

interface ChainEnd {
  /** What the next record is chained to. */
  hmac: string;
  /** The newest live segment that is not empty. */
  last: SegmentTail | undefined;
}

const FIRST_READ_BYTES = 8 * 1024;

/** A chain signed with another key has no authentic line at all, so the search for one must end somewhere. */
const MAX_TAIL_BYTES = MAX_LINE_BYTES;

export async function findEnd(folder: string, key: Buffer): Promise<ChainEnd> {
  let last: SegmentTail | undefined;
  let searched = 0;
  for (const segment of liveSegments(folder).reverse()) {
    const tail = readTail(segment, key);
    if (tail.size > 0) last ??= tail;
    searched += tail.size;
    if (tail.hmac !== undefined || searched > MAX_TAIL_BYTES) return { hmac: tail.hmac ?? GENESIS, last };
  }
  const archive = archivedSegments(folder).at(-1);
  return { hmac: (archive && (await archivedHmac(archive, key))) ?? GENESIS, last };
}

/** Whether the head's record is still where it was written, in a live segment or in that segment's archive. */
export async function holdsHead(folder: string, key: Buffer, head: Head): Promise<boolean> {
  const live = liveSegments(folder).find(({ name }) => name === head.segment);
  if (live && readTail(live, key, head.offset).hmac === head.hmac) return true;
  const archive = archivedSegments(folder).find(({ name }) => name === head.segment);
  return archive !== undefined && (await archivedHmac(archive, key, head.offset)) === head.hmac;
}

/** Reads backwards from `end`, twice as far each time, until it meets an authentic line. */
function readTail(segment: Segment, key: Buffer, end = Number.POSITIVE_INFINITY): SegmentTail {
  return withRecordFile(segment.path, constants.O_RDONLY, (fd) => {
    const size = Math.min(end, fstatSync(fd).size);
    for (let length = FIRST_READ_BYTES; ; length *= 2) {
      const bytes = Buffer.alloc(Math.min(length, size));
      readSync(fd, bytes, 0, bytes.length, size - bytes.length);
      const found = lastAuthenticLine(key, bytes.toString('latin1'));
      if (found === undefined && length < Math.min(size, MAX_TAIL_BYTES)) continue;
      const isWhole = size === 0 || found?.end === bytes.length;
      return { segment, size, hmac: found?.hmac, torn: isWhole ? undefined : bytes.subarray(found?.end) };
    }
  });
}

/** `end` counts the line's LF, even one that is missing. */
function lastAuthenticLine(key: Buffer, text: string): { hmac: string; end: number } | undefined {
  let end = text.length + 1;
  for (const line of text.split('\n').reverse()) {
    const record = authenticRecord(key, line);
    if (record) return { hmac: record.hmac, end };
    end -= line.length + 1;
  }
  return undefined;
}

/** Gzip cannot be read from its end. Only the first append after the newest segment was archived comes here. */
async function archivedHmac(segment: Segment, key: Buffer, end = Number.POSITIVE_INFINITY) {
  let hmac: string | undefined;
  try {
    for await (const lines of readLines(segment)) {
      const text = lines.flatMap((line) => (line.end <= end ? line.text : [])).join('\n');
      hmac = lastAuthenticLine(key, text)?.hmac ?? hmac;
    }
  } catch (error) {
    // Spawns go on, and verification reports the archive.
    if (!isDamagedArchive(error)) throw error;
  }
  return hmac;
}
