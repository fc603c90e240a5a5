import { type Stats, statSync } from 'node:fs';
import { PolicyError } from '../common/errors.ts';
import { monotonicMs } from '../system/clock.ts';
import { sha256 } from '../system/sha256.ts';
import { isOpenForWriting } from '../system/writers.ts';
import { readPolicyBytes } from './read-file.ts';

/** On a file system with coarse timestamps, a file younger than this can change again and keep its stamp. */
const STAMP_RESOLUTION_MS = 2000;

const ABSENT = 'absent';

/** What was at a path when it was last looked at. */
export interface Sighting {
  /** Equal for equal content. For a file that could be read, its SHA-256. */
  id: string;
  content: Buffer | PolicyError | undefined;
  /** When it last changed, by `monotonicMs()`. */
  changedAt: number;
  stamp: string;
  /** The content was read so long after the last change that an equal stamp means equal content. */
  stampVouches: boolean;
  /** Some program had it open for writing. */
  isOpen: boolean;
}

/** Looks at a path again. Only the first look trusts the file's own date, and then never a future one. */
export function lookAt(path: string, limit: number, previous: Sighting | undefined): Sighting {
  if (previous?.stampVouches && stampOf(statIfPossible(path)) === previous.stamp) return previous;
  if (previous?.id === ABSENT && !previous.isOpen && readOrFault(path, limit) === undefined) return previous;
  const readAt = monotonicMs();
  // Asked before the read: a writer that comes later makes the file young.
  const isOpen = isBeingWritten(path);
  const content = readOrFault(path, limit);
  const id = Buffer.isBuffer(content) ? sha256(content) : (content?.message ?? ABSENT);
  // Taken after the read, so that a write during the read makes the file young.
  const stats = content && statIfPossible(path);
  const stamp = stampOf(stats);

  const isUnchanged = previous?.id === id && previous.stamp === stamp;
  const changedAt = isUnchanged ? previous.changedAt : monotonicMs() - (previous ? 0 : ageOf(stats));
  const stampVouches = Buffer.isBuffer(content) && !isOpen && readAt - changedAt > STAMP_RESOLUTION_MS;
  return { id, content, changedAt, stamp, stampVouches, isOpen };
}

/** Identifies the content of several files together. */
export function hashOf(sources: readonly { kind: string; sha256: string }[]): string {
  return sha256(sources.map((source) => `${source.kind} ${source.sha256}\n`).join(''));
}

function isBeingWritten(path: string): boolean {
  try {
    return statIfPossible(path)?.isFile() === true && isOpenForWriting(path);
  } catch {
    // Reading the file reports why.
    return false;
  }
}

function readOrFault(path: string, limit: number): Sighting['content'] {
  try {
    return readPolicyBytes(path, limit);
  } catch (error) {
    if (error instanceof PolicyError) return error;
    throw error;
  }
}

export function statIfPossible(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    // Reading the file reports why.
    return undefined;
  }
}

function ageOf(stats: Stats | undefined): number {
  return stats ? Math.max(0, Date.now() - stats.ctimeMs) : Infinity;
}

function stampOf(stats: Stats | undefined): string {
  return stats ? [stats.dev, stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join() : '';
}
