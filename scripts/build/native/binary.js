import { closeSync, existsSync, openSync, readSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const IS_MUSL = process.platform === 'linux' && startOf('/proc/self/exe').includes('/ld-musl-');

export function loadBinary(name, path) {
  const binary = { exports: {} };
  process.dlopen(binary, `${packageFolder(name)}/${path}`);
  return binary.exports;
}

/** Where a dependency is installed. `require.resolve` would first load Node's resolver for ES modules. */
function packageFolder(name, from = import.meta.dirname) {
  const folder = join(from, 'node_modules', name);
  if (existsSync(folder)) return folder;
  if (dirname(from) === from) throw new Error(`this installation lacks the package \`${name}\`: install it again`);
  return packageFolder(name, dirname(from));
}

/** An executable names its loader there. */
function startOf(path) {
  const [fd, bytes] = [openSync(path), Buffer.alloc(2048)];
  readSync(fd, bytes);
  closeSync(fd);
  return bytes;
}
