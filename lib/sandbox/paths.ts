import { type Dirent, lstatSync, readdirSync, readlinkSync, realpathSync, type Stats } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { errnoOf, RefusedError } from '../common/errors.ts';

/** Linux follows no more than this. */
const MAX_LINKS = 40;

/** Whether `path` is `directory` or lies below it. */
export function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory === '/' ? '/' : `${directory}/`);
}

/** The path itself, then each parent up to `/`. */
export function upwardFrom(path: string): string[] {
  return path === dirname(path) ? [path] : [path, ...upwardFrom(dirname(path))];
}

/** Every directory and link that is passed in following `path`. Whoever can replace one chooses where it leads. */
export function stepsTo(path: string, links = MAX_LINKS): string[] {
  const steps = upwardFrom(resolve(path)).reverse();
  const link = steps.find((step) => entryIfReachable(step)?.isSymbolicLink());
  if (link === undefined || links === 0) return steps;
  const onward = join(resolve(dirname(link), readlinkSync(link)), resolve(path).slice(link.length));
  return [...upwardFrom(link), ...stepsTo(onward, links - 1)];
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
