// A mount needs something to be mounted on, and removing that thing undoes the mount in every sandbox. So sandboxes
// share placeholders: each holds a shared lock, and the last to leave removes them. In the work tree they are
// empty directories, which git ignores.
import {
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  rmdirSync,
  rmSync,
} from 'node:fs';
import { errnoOf, messageOf, SupervisorError } from '../common/errors.ts';
import { createIfAbsent } from '../system/files.ts';
import { tryLock } from '../system/flock.ts';
import { hasPlaceholderMode, STICKY } from '../system/placeholder.ts';
import { entryAt, ifReachable } from './paths.ts';

/** A file if it has content, else a directory. */
export type Placeholder = { path: string; content: string | undefined };

const PATIENCE_MS = 2000;

/** Makes the placeholder unless it is there, and returns the descriptor that keeps it there. */
export function holdPlaceholder(placeholder: Placeholder): number {
  const { path } = placeholder;
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; ) {
    create(placeholder);
    const fd = open(path);
    if (fd === undefined) continue;
    // A sandbox that is leaving may have removed it between the open and the lock.
    if (tryLock(fd, 'shared') && isStillAt(fd, path)) return fd;
    closeSync(fd);
  }
  throw new SupervisorError('failed', `the sandbox cannot protect \`${path}\`: another process keeps it locked`);
}

/** Leaves it if another sandbox holds it, and makes it an ordinary directory if someone has put files in it. */
export function removePlaceholder(path: string): void {
  const fd = open(path);
  if (fd === undefined) return;
  try {
    const stats = fstatSync(fd);
    if (!hasPlaceholderMode(stats) || !tryLock(fd) || !isStillAt(fd, path)) return;
    if (!stats.isDirectory()) rmSync(path);
    else if (readdirSync(path).length === 0) rmdirSync(path);
    else fchmodSync(fd, stats.mode & ~STICKY);
  } catch {
    // It is another user's. One that stays changes nothing, and the next sandbox to leave tries again.
  } finally {
    closeSync(fd);
  }
}

function create({ path, content }: Placeholder): void {
  try {
    if (content === undefined) mkdirSync(path, STICKY | 0o755);
    // Git may read the file at any moment, so it never exists without its content.
    else createIfAbsent(path, content, { mode: STICKY | 0o644 });
  } catch (error) {
    if (errnoOf(error) === 'EEXIST') return;
    throw new SupervisorError('failed', `the sandbox cannot protect \`${path}\`: ${messageOf(error)}`);
  }
}

function open(path: string): number | undefined {
  return ifReachable(() => openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK));
}

function isStillAt(fd: number, path: string): boolean {
  return fstatSync(fd).ino === entryAt(path)?.ino;
}
