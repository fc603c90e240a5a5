// What it takes to run this Node and this package elsewhere: as another user, in a container or in a machine.
import { execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { ROOT } from './world.ts';

const ORIGIN = dirname(process.execPath);
const libraries = execFileSync('ldd', [process.execPath], { encoding: 'utf8' }).match(/\/.*(?= \(0x)/g);

/** The shared libraries that Node finds by a path from its own folder, and which therefore move with it. */
const OWN_LIBRARIES = libraries.filter((path) => path.startsWith(`${ORIGIN}/`));

/** Those that it finds at a fixed path. */
export const FIXED_LIBRARIES = libraries.filter((path) => !OWN_LIBRARIES.includes(path));

/** Where its own libraries are, for a sandbox's `readable`. A self-contained Node has none. */
export const NODE_LIBRARY_FOLDERS = [...new Set(OWN_LIBRARIES.map((path) => realpathSync(dirname(path))))];

/**
 * Lays out `bin/node`, its own libraries and `package` in `directory`, for a user who could not reach them in root's
 * home. They are mounts, which only a command that is started behind `prefix` sees.
 */
export function installAt(directory) {
  const [node, root] = [join(directory, 'bin/node'), join(directory, 'package')];
  const moved = (path) => [path, join(dirname(node), relative(ORIGIN, path))];
  const files = [[process.execPath, node], ...OWN_LIBRARIES.map(moved)];
  for (const [, target] of files) {
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, '');
  }
  mkdirSync(root);
  const mount = 'while [ "$1" != -- ]; do mount --bind "$1" "$2"; shift 2; done; shift; exec "$@"';
  return { node, root, prefix: ['unshare', '--mount', 'sh', '-ec', mount, 'sh', ...files.flat(), ROOT, root, '--'] };
}
