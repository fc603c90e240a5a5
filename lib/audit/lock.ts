import { closeSync, constants, fstatSync, lstatSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SupervisorError } from '../common/errors.ts';
import { tryLock, unlock } from '../system/flock.ts';
import { openRecordFile, prepareFolder } from './folder.ts';
import { CHAIN_FOLDER } from './segments.ts';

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
    const fd = await this.#acquire();
    try {
      return await work();
    } finally {
      unlock(fd);
    }
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }

  async #acquire(): Promise<number> {
    for (;;) {
      this.#fd ??= this.#open();
      await waitForLock(this.#fd, 'exclusive', this.#path);
      // A lock on a file that has been removed or replaced keeps nobody out.
      if (isFileAt(this.#path, this.#fd)) return this.#fd;
      this.close();
    }
  }

  #open(): number {
    prepareFolder(this.#recordsDir, CHAIN_FOLDER);
    return openRecordFile(this.#path, constants.O_RDWR | constants.O_CREAT, 0o600);
  }
}

export function lockPath(recordsDir: string): string {
  return join(recordsDir, CHAIN_FOLDER, '.chain.lock');
}

/** Polls, since a blocking flock could be neither timed out nor kept off the event loop. */
export async function waitForLock(fd: number, kind: 'shared' | 'exclusive', path: string): Promise<void> {
  let size: number | undefined;
  // Pauses are counted in place of the clock, so that a waiter that was itself suspended does not give up on waking.
  for (let waited = 0; !tryLock(fd, kind); ) {
    size ??= sizeOf(dirname(path));
    // A chain that has grown has a long queue of writers, and not one that is stuck.
    if (waited >= PATIENCE_MS && sizeOf(dirname(path)) !== size) return waitForLock(fd, kind, path);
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

function sizeOf(folder: string): number {
  const sizes = readdirSync(folder).map((name) => lstatSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0);
  return sizes.reduce((sum, size) => sum + size, 0);
}

function isFileAt(path: string, fd: number): boolean {
  const held = fstatSync(fd);
  try {
    const named = lstatSync(path);
    return named.ino === held.ino && named.dev === held.dev;
  } catch {
    // Opening it again names the cause.
    return false;
  }
}
