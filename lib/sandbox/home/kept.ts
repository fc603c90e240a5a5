// The private homes that this user's sandboxes have left.
import { chmodSync, closeSync, openSync, rmSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../../common/environment.ts';
import { RefusedError } from '../../common/errors.ts';
import { tryLock } from '../../system/flock.ts';
import { entryIfReachable, namesIn, readPlain } from '../paths.ts';
import { homesDirectory } from './homes.ts';

/** `agent` is set for the home of an agent that had its login. */
export type KeptHome = { project: string; role: string; agent: string | null; path: string; bytes: number };

export function listHomes(env: Environment): KeptHome[] {
  return namesIn(homesDirectory(env)).flatMap((key) =>
    namesIn(join(homesDirectory(env), key)).map((name) => {
      const path = join(homesDirectory(env), key, name);
      const [role = '', agent = null] = name.split('+').map(decodeURIComponent);
      return { project: readPlain(join(path, 'project'))?.toString() ?? key, role, agent, path, bytes: sizeOf(path) };
    }),
  );
}

export function removeHome({ path, role }: KeptHome): void {
  const fd = openSync(path, 'r');
  try {
    if (!tryLock(fd)) {
      throw new RefusedError(`an agent is using the private home of \`${role}\``, {
        hint: '`ps` lists it, and `stop` ends it',
      });
    }
    // Go makes its module cache read-only.
    for (const { path: directory, stats } of walk(path)) if (stats.isDirectory()) chmodSync(directory, 0o700);
    rmSync(path, { recursive: true });
  } finally {
    closeSync(fd);
  }
}

function sizeOf(path: string): number {
  let bytes = 0;
  for (const { stats } of walk(path)) bytes += stats.blocks * 512;
  return bytes;
}

/** It follows no link. */
function* walk(top: string): Generator<{ path: string; stats: Stats }> {
  const pending = [top];
  for (let path = pending.pop(); path !== undefined; path = pending.pop()) {
    const stats = entryIfReachable(path);
    if (stats === undefined) continue;
    yield { path, stats };
    if (stats.isDirectory()) for (const name of namesIn(path)) pending.push(join(path, name));
  }
}
