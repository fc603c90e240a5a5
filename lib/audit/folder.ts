// `.sdd` lies in the project, so a cloned repository may have put anything there. No symbolic link in it is followed.
import { closeSync, constants, lstatSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { errnoOf, messageOf, SupervisorError } from '../common/errors.ts';
import { syncDirectory } from '../system/files.ts';

/** Makes a folder of records, which ignores itself in git, and returns its path. */
export function prepareFolder(recordsDir: string, ...names: string[]): string {
  let path = recordsDir;
  makeDirectory(path);
  for (const name of names) {
    path = join(path, name);
    makeDirectory(path);
  }
  fillIfEmpty(join(path, '.gitignore'), '*\n');
  return path;
}

/** Opens a file among the records. It does not wait for the other end of a named pipe. */
export function openRecordFile(path: string, flags: number, mode = 0o644): number {
  try {
    return openSync(path, flags | constants.O_NOFOLLOW | constants.O_NONBLOCK, mode);
  } catch (error) {
    throw errnoOf(error) === 'ELOOP' ? linkError(path) : error;
  }
}

export function withRecordFile<T>(path: string, flags: number, use: (fd: number) => T): T {
  const fd = openRecordFile(path, flags);
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

export function sizeOf(path: string): number {
  return lstatSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/**
 * Makes a small file whose writers all have the same text, with no draft that a kill could leave in the project.
 * An empty one is what a kill, a full disk or a power cut has left.
 */
export function fillIfEmpty(path: string, text: string): void {
  if (sizeOf(path) > 0) return;
  withRecordFile(path, constants.O_WRONLY | constants.O_CREAT, (fd) => writeFileSync(fd, text));
}

/** Names the path and the cause of a failure to `act`, such as `write the audit chain`. */
export function recordError(act: string, path: string, error: unknown): SupervisorError {
  if (error instanceof SupervisorError) return error;
  const { errno = 0, path: at = path } = error as NodeJS.ErrnoException;
  // zlib numbers its errors too, so the name must agree.
  const [code, meaning] = getSystemErrorMap().get(errno) ?? [];
  const why = code && code === errnoOf(error) ? `${meaning} (${code})` : messageOf(error);
  return new SupervisorError('failed', `cannot ${act}: ${why}`, {
    at,
    hint: code === 'EACCES' ? hintIfAnothers(at) : undefined,
    cause: error,
  });
}

/** A chain has one key, and so one user. */
function hintIfAnothers(path: string): string | undefined {
  const owner = ownerOf(path);
  if (owner === undefined || owner === process.getuid?.()) return undefined;
  return `this belongs to another user (uid ${owner}): work in a clone of your own, or launch through that user's \`serve\` with --server and a token`;
}

/** Of the path, or else of the nearest directory above it that can be seen. */
function ownerOf(path: string): number | undefined {
  try {
    return lstatSync(path).uid;
  } catch {
    return path === dirname(path) ? undefined : ownerOf(dirname(path));
  }
}

function makeDirectory(path: string): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isSymbolicLink()) throw linkError(path);
  if (stats?.isDirectory()) return;
  try {
    // Never recursive: a project's root that has gone must stay gone.
    mkdirSync(path, 0o755);
  } catch (error) {
    if (errnoOf(error) !== 'EEXIST' || !lstatSync(path).isDirectory()) throw error;
  }
  syncDirectory(dirname(path));
}

function linkError(path: string): SupervisorError {
  return new SupervisorError('failed', 'records are not kept behind a symbolic link', {
    at: path,
    hint: 'remove the link; to keep the records on another disk, mount it there',
  });
}
