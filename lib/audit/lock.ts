import { closeSync, constants, lstatSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SupervisorError } from '../common/errors.ts';
import { isFileAt } from '../system/files.ts';
import { tryLock, unlock } from '../system/flock.ts';
import { unsuspended } from '../system/suspension.ts';
import { openRecordFile, prepareFolder, recordError, sizeOf } from './folder.ts';
import { allSegments, CHAIN_FOLDER, type Segment } from './segments.ts';

const PATIENCE_MS = 10_000;

/** flock(2) on `.chain.lock`, which Bernstein's writers take too. */
export class ChainLock {
  readonly #recordsDir: string;
  readonly #path: string;
  #fd: number | undefined;

  constructor(recordsDir: string) {
    this.#recordsDir = recordsDir;
    this.#path = lockPath(recordsDir);
  }

  /** Runs `work` as the chain's only writer, in a folder that exists. Calls must not overlap. */
  async hold<T>(work: () => Promise<T>): Promise<T> {
    for (;;) {
      this.#fd ??= this.#open();
      const fd = this.#fd;
      // A lock on a file that has been removed or replaced keeps nobody out.
      const ifInPlace = async () => isFileAt(this.#path, fd) && { result: await work() };
      const done = await whileLocked(fd, 'exclusive', this.#path, ifInPlace);
      if (done) return done.result;
      this.close();
    }
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }

  #open(): number {
    prepareFolder(this.#recordsDir, CHAIN_FOLDER);
    return openRecordFile(this.#path, constants.O_RDWR | constants.O_CREAT, 0o600);
  }
}

export type SizedSegment = Segment & { size: number };

/**
 * The segments that hold anything, with their sizes between two appends. A reader that stops at those sizes mistakes
 * no append under way for a tear, and holds up no launch.
 */
export async function snapshotChain(recordsDir: string): Promise<SizedSegment[]> {
  const folder = join(recordsDir, CHAIN_FOLDER);
  const fd = openLock(recordsDir);
  const measure = async () =>
    allSegments(folder)
      .map((segment) => ({ ...segment, size: lstatSync(segment.path).size }))
      .filter(({ size }) => size > 0);
  try {
    return await (fd === undefined ? measure() : whileLocked(fd, 'shared', lockPath(recordsDir), measure));
  } catch (error) {
    throw recordError('read the audit chain', folder, error);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

function openLock(recordsDir: string): number | undefined {
  try {
    return openRecordFile(lockPath(recordsDir), constants.O_RDONLY);
  } catch {
    // A copy of a chain has no lock, and another user's is private. Both can still be read.
    return undefined;
  }
}

function lockPath(recordsDir: string): string {
  return join(recordsDir, CHAIN_FOLDER, '.chain.lock');
}

/** Polls, since a blocking flock could be neither timed out nor kept off the event loop. */
async function whileLocked<T>(
  fd: number,
  kind: 'shared' | 'exclusive',
  path: string,
  work: () => Promise<T>,
): Promise<T> {
  const attempt = async () => tryLock(fd, kind) && { result: await work().finally(() => unlock(fd)) };
  let size: number | undefined;
  // Pauses are counted in place of the clock, so that a waiter that was itself suspended does not give up on waking.
  for (let waited = 0; ; ) {
    const done = await unsuspended(attempt);
    if (done) return done.result;
    size ??= sizeOfFolder(dirname(path));
    // A chain that has grown has a long queue of writers, and not one that is stuck.
    if (waited >= PATIENCE_MS && sizeOfFolder(dirname(path)) !== size) return whileLocked(fd, kind, path, work);
    if (waited >= PATIENCE_MS) {
      throw new SupervisorError('unavailable', `the audit chain has been locked for ${PATIENCE_MS / 1000} s`, {
        at: path,
        hint: 'the process that holds the lock may be suspended: resume it or end it',
      });
    }
    const pause = Math.min(1 + Math.floor(waited / 10), 20);
    await new Promise((resolve) => setTimeout(resolve, pause));
    waited += pause;
  }
}

function sizeOfFolder(folder: string): number {
  const sizes = readdirSync(folder).map((name) => sizeOf(join(folder, name)));
  return sizes.reduce((sum, size) => sum + size, 0);
}
