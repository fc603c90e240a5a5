import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';

/** Finds a helper program. Relative entries of PATH are skipped, since a cloned repository would supply those. */
export function findProgram(name: string, path: string | undefined): string | undefined {
  return searchedDirectories(path)
    .map((directory) => join(directory, name))
    .find(isExecutableFile);
}

export function searchedDirectories(path = '/usr/local/bin:/usr/bin:/bin'): string[] {
  return path.split(delimiter).filter((directory) => isAbsolute(directory));
}

export function isExecutableFile(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
