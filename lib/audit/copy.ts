// The state directory's copy of the chain has the same files, and is always the project's chain or a start of it.

import { createHash } from 'node:crypto';
import { closeSync, constants, fdatasyncSync, readSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { syncDirectory } from '../system/files.ts';
import { openRecordFile, prepareFolder, sizeOf, withRecordFile } from './folder.ts';
import { isDamagedArchive, readBytes } from './lines.ts';
import { allSegments, type Segment } from './segments.ts';

const CHUNK_BYTES = 1024 * 1024;

/** Each line is signed over the one before it, so chains that agree at the end agree throughout, or fail to verify. */
const COMPARED_BYTES = 2048;

/** Whether the `segments` in `folder` still have all that their copy has `kept`. */
export async function continuesCopy(folder: string, segments: Segment[], kept: Segment[]): Promise<boolean> {
  const own = new Set(segments.map(({ path }) => path));
  for (const segment of kept) {
    const twin = pathIn(folder, segment);
    const archive = { ...segment, path: join(folder, 'archive', `${segment.name}.gz`), archived: true };
    if (!segment.archived && own.has(archive.path) && !isStillLive(segment, folder)) {
      if (!(await isArchiveOf(archive, segment))) return false;
    } else if (!own.has(twin)) return false;
    else if (segment === kept.at(-1)) return endsAlike(segment.path, twin);
  }
  return true;
}

/** Adds what the copy lacks. Only a finished segment is synced: the rest can be copied again after a power cut. */
export function updateCopy(folder: string, copy: string): void {
  const copied = allSegments(copy);
  const kept = new Set(copied.map(({ path }) => path));
  const own = allSegments(folder);
  for (const segment of own) {
    const { name, archived } = segment;
    const live = { name, path: join(copy, name), archived: false };
    if (!archived) {
      if (live.path === copied.at(-1)?.path || !kept.has(live.path))
        extend(live.path, segment.path, segment !== own.at(-1));
    } else if (kept.has(live.path) ? !isStillLive(live, folder) : !kept.has(pathIn(copy, segment))) {
      copySegment(segment, copy);
      rmSync(live.path, { force: true });
      kept.delete(live.path);
    }
  }
}

/** Puts a segment into another folder, whole or not at all. */
export function copySegment(segment: Segment, folder: string): void {
  if (segment.archived) prepareFolder(folder, 'archive');
  const path = pathIn(folder, segment);
  const draft = `${path}.draft`;
  rmSync(draft, { force: true });
  extend(draft, segment.path, true);
  renameSync(draft, path);
  syncDirectory(dirname(path));
}

export function pathIn(folder: string, { path, archived }: Segment): string {
  return join(folder, archived ? 'archive' : '', basename(path));
}

/** Whether the file at `other` has the bytes that `path` has from `start` to `end`, in the same place. */
export function sameBytes(path: string, other: string, start = 0, end = sizeOf(path)): boolean {
  let at = start;
  for (const chunk of chunksOf(path, at, end)) {
    const [theirs] = chunksOf(other, at, at + chunk.length);
    if (!theirs?.equals(chunk)) return false;
    at += chunk.length;
  }
  return true;
}

function endsAlike(path: string, other: string): boolean {
  const size = sizeOf(path);
  return sameBytes(path, other, Math.max(0, size - COMPARED_BYTES), size);
}

/** An archive beside a live segment of its name is either still being written, or holds the earlier part of that day. */
function isStillLive(kept: Segment, folder: string): boolean {
  const twin = pathIn(folder, kept);
  return sizeOf(twin) > 0 && sameBytes(kept.path, twin, 0, Math.min(sizeOf(kept.path), COMPARED_BYTES));
}

async function isArchiveOf(archive: Segment, live: Segment): Promise<boolean> {
  const [expected, found] = [createHash('sha256'), createHash('sha256')];
  for (const chunk of chunksOf(live.path, 0)) expected.update(chunk);
  let wanted = sizeOf(live.path);
  try {
    for await (const chunk of readBytes(archive)) {
      found.update(chunk.subarray(0, wanted));
      wanted = Math.max(0, wanted - chunk.length);
    }
  } catch (error) {
    if (isDamagedArchive(error)) return false;
    throw error;
  }
  return found.digest().equals(expected.digest());
}

function extend(path: string, source: string, sync: boolean): void {
  withRecordFile(path, constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT, (fd) => {
    for (const chunk of chunksOf(source, sizeOf(path))) writeFileSync(fd, chunk);
    if (sync) fdatasyncSync(fd);
  });
}

function* chunksOf(path: string, start: number, end = sizeOf(path)): Generator<Buffer> {
  const fd = openRecordFile(path, constants.O_RDONLY);
  try {
    for (let at = start; at < end; at += CHUNK_BYTES) {
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - at));
      yield chunk.subarray(0, readSync(fd, chunk, 0, chunk.length, at));
    }
  } finally {
    closeSync(fd);
  }
}
