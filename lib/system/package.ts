import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** A file shipped with this package. The sources and the bundles both lie two folders deep. */
export function packagePath(path: string): string {
  return join(import.meta.dirname, '../..', path);
}

/** This very program. Without the `--`, Node would take options such as `--env-file` from among our arguments. */
export function ownCommand(...args: string[]): [string, ...string[]] {
  return [process.execPath, '--', packagePath('bin/bernstein-supervisor.js'), ...args];
}

/** Read at the start, since an upgrade may replace or remove it. */
const MANIFEST = readFileSync(packagePath('package.json'), 'utf8');

export function packageVersion(): string {
  return JSON.parse(MANIFEST).version;
}

/** Tells this build's code from any other's. */
export const BUILD_ID = readFileSync(packagePath('dist/build-id'), 'utf8');
