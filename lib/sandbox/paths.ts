import { lstatSync, realpathSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { errnoOf } from '../common/errors.ts';

/** Whether `path` is `directory` or lies below it. */
export function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory === '/' ? '/' : `${directory}/`);
}

/** The path itself, then each parent up to `/`. */
export function upwardFrom(path: string): string[] {
  return path === dirname(path) ? [path] : [path, ...upwardFrom(dirname(path))];
}

/** The real paths of those that exist. */
export function realPaths(paths: readonly (string | undefined)[]): string[] {
  return paths.flatMap((path) => (path && entryAt(path) && ifReachable(() => realpathSync.native(path))) || []);
}

export function realFiles(paths: readonly (string | undefined)[]): string[] {
  return realPaths(paths).filter((path) => entryAt(path)?.isFile());
}

export function entryAt(path: string): Stats | undefined {
  return ifReachable(() => lstatSync(path, { throwIfNoEntry: false }));
}

/** What this user cannot reach, an agent that runs as this user cannot reach either. */
export function ifReachable<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP'].includes(errnoOf(error) ?? '')) return undefined;
    throw error;
  }
}
