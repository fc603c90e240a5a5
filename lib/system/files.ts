import {
  closeSync,
  constants,
  fstatSync,
  fsyncSync,
  linkSync,
  lstatSync,
  openSync,
  readFileSync,
  readSync,
  renameSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { errnoOf } from '../common/errors.ts';

export function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (errnoOf(error) === 'ENOENT' || errnoOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** For reading. */
export function openIfPresent(path: string): number | undefined {
  try {
    return openSync(path, 'r');
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

export function removeIfPresent(path: string): void {
  try {
    unlinkSync(path);
  } catch (error) {
    if (errnoOf(error) !== 'ENOENT') throw error;
  }
}

type Writing = { mode: number; flush?: boolean };

/** Makes a file unless it is there. Nobody sees half of it, and of several writers that race, one wins whole. */
export function createIfAbsent(path: string, text: string, options: Writing): void {
  try {
    fromDraft(path, text, options, linkSync);
  } catch (error) {
    if (errnoOf(error) !== 'EEXIST') throw error;
  }
}

/** Nobody sees half of it, and a link at `path` is replaced, not followed. */
export function replaceFile(path: string, content: string | Buffer, options: Writing = { mode: 0o600 }): void {
  fromDraft(path, content, options, renameSync);
}

function fromDraft(path: string, content: string | Buffer, options: Writing, put: typeof renameSync): void {
  const draft = `${path}.${Math.random().toString(36).slice(2)}.tmp`;
  try {
    writeFileSync(draft, content, { ...options, flag: 'wx' });
    put(draft, path);
  } finally {
    removeIfPresent(draft);
  }
}

/** At most 4 KB, and nothing of what cannot be read at once: an agent can put a pipe or a huge file there. */
export function startOfFile(path: string): string {
  let fd: number | undefined;
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    const buffer = Buffer.alloc(4096);
    return buffer.toString('utf8', 0, readSync(fd, buffer, 0, buffer.length, 0));
  } catch {
    return '';
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** A new file survives a power cut only once its directory has been synced too. */
export function syncDirectory(path: string): void {
  const fd = openSync(path, 'r');
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** Whether the open file is still the one at `path`. */
export function isFileAt(path: string, fd: number): boolean {
  const held = fstatSync(fd);
  try {
    const named = lstatSync(path);
    return named.ino === held.ino && named.dev === held.dev;
  } catch {
    // Opening it again names the cause.
    return false;
  }
}
