import {
  closeSync,
  constants,
  type Dirent,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  type Stats,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { errnoOf, RefusedError } from '../common/errors.ts';

/** Linux follows no more than this. */
const MAX_LINKS = 40;
const MAX_FILE_BYTES = 64 * 1024 * 1024;

/** Whether `path` is `directory` or lies below it. */
export function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory === '/' ? '/' : `${directory}/`);
}

/** The path itself, then each parent up to `/`. */
export function upwardFrom(path: string): string[] {
  return path === dirname(path) ? [path] : [path, ...upwardFrom(dirname(path))];
}

/** Every directory and link that is passed in following `path`. Whoever can replace one chooses where it leads. */
export function stepsTo(path: string): string[] {
  const { real, links } = follow(path);
  return [...links, real].flatMap((step) => upwardFrom(step).reverse());
}

/** Where `path` leads, present or not: the links that are passed, and what the whole path is called at each of them. */
export function follow(path: string): { real: string; links: string[]; names: string[] } {
  const links: string[] = [];
  const names: string[] = [];
  for (let real = resolve(path); ; ) {
    const link = firstLink(real);
    if (link === undefined || links.length === MAX_LINKS) return { real, links, names };
    links.push(link);
    names.push(real);
    real = join(resolve(dirname(link), readlinkSync(link)), real.slice(link.length));
  }
}

/** Most paths have none, and `realpath` tells that much sooner than a look at each step. */
function firstLink(path: string): string | undefined {
  const steps = upwardFrom(path);
  const present = steps.find((step) => entryIfReachable(step)) ?? '/';
  if (ifReachable(() => realpathSync.native(present)) === present) return undefined;
  return steps.findLast((step) => entryIfReachable(step)?.isSymbolicLink());
}

/** The same for a file that has moved, and another for one that has taken its place. */
export function identityOf(path: string): string | undefined {
  const entry = entryIfReachable(path);
  // The number alone would not do: a file system may give it to the next file at once.
  return entry && `${entry.ino}:${entry.birthtimeMs}`;
}

/** A file that an agent may have planted: no link is followed, no pipe waited for, and nothing huge is read. */
export function readPlain(path: string): Buffer | undefined {
  if (!entryIfReachable(path)?.isFile()) return undefined;
  const fd = ifReachable(() => openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK));
  if (fd === undefined) return undefined;
  try {
    const stats = fstatSync(fd);
    return stats.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(fd) : undefined;
  } finally {
    closeSync(fd);
  }
}

/** The real paths of those that exist. */
export function realPaths(paths: readonly (string | undefined)[]): string[] {
  return paths.flatMap((path) => (path && entryAt(path) && look(path, () => realpathSync.native(path))) || []);
}

export function realFiles(paths: readonly (string | undefined)[]): string[] {
  return realPaths(paths).filter((path) => entryAt(path)?.isFile());
}

export function entryAt(path: string): Stats | undefined {
  return look(path, () => lstatSync(path, { throwIfNoEntry: false }));
}

export function entriesIn(directory: string): Dirent[] {
  return look(directory, () => readdirSync(directory, { withFileTypes: true })) ?? [];
}

export function namesIn(directory: string): string[] {
  return ifReachable(() => readdirSync(directory)) ?? [];
}

export function entryIfReachable(path: string): Stats | undefined {
  return ifReachable(() => lstatSync(path, { throwIfNoEntry: false }));
}

export function ifReachable<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP', 'ENAMETOOLONG'].includes(errnoOf(error) ?? '')) return undefined;
    throw error;
  }
}

/** What this user cannot reach, an agent cannot either, unless the user owns the obstacle: the agent could reopen that. */
function look<Result>(path: string, read: () => Result): Result | undefined {
  return ifReachable(() => {
    try {
      return read();
    } catch (error) {
      const closed = errnoOf(error) === 'EACCES' ? stepsTo(path).find(isClosedByOwner) : undefined;
      if (closed === undefined) throw error;
      throw new RefusedError(`cannot look in \`${closed}\` for files to keep from an agent`, {
        hint: 'it is your own directory; open it with `chmod u+rx`',
      });
    }
  });
}

function isClosedByOwner(path: string): boolean {
  const entry = entryIfReachable(path);
  return entry?.isDirectory() === true && entry.uid === process.geteuid?.() && (entry.mode & 0o500) !== 0o500;
}
