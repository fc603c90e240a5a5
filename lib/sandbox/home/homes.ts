// Where the private homes are kept.
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Environment, Variables } from '../../common/environment.ts';
import { SupervisorError } from '../../common/errors.ts';
import { createIfAbsent } from '../../system/files.ts';
import { searchedDirectories } from '../../system/find-program.ts';
import { tryLock } from '../../system/flock.ts';
import { BACKENDS } from '../backends/index.ts';
import { exposureAt, isVisible, keepName, type MountTable } from '../mount-table.ts';
import { entryAt, follow, isWithin } from '../paths.ts';
import { stateHome } from '../scratch.ts';
import type { SandboxPlan } from '../types.ts';
import { CACHE_VARIABLES } from '../variables.ts';

export function homesDirectory(env: Environment): string {
  return join(stateHome(env), 'homes');
}

/** An agent that has its login gets a home apart, so that nothing of the login is left for one that is not to have it. */
export function storeOf({ home, agent, backend }: SandboxPlan, hasLogin: boolean, hostEnv: Environment): string {
  const name = hasLogin ? `${fileName(home.role)}+${fileName(agent.id)}` : fileName(home.role);
  return join(
    homesDirectory(hostEnv),
    fileName(home.project),
    BACKENDS[backend].linksInHome ? `${name}+${backend}` : name,
  );
}

/** Gives the descriptor whose lock says that the home is in use. */
export function holdStore(store: string, projectRoot: string): number {
  mkdirSync(store, { recursive: true, mode: 0o700 });
  const fd = openSync(store, 'r');
  if (!tryLock(fd, 'shared')) {
    closeSync(fd);
    throw new SupervisorError('failed', `the private home \`${store}\` is being removed`);
  }
  if (!entryAt(join(store, 'project'))) createIfAbsent(join(store, 'project'), projectRoot, { mode: 0o600 });
  return fd;
}

export function keepCachesPrivate(table: MountTable, store: string, env: Variables): void {
  for (const path of ['HOME', ...CACHE_VARIABLES].flatMap((name) => searchedDirectories(env[name] ?? ''))) {
    keepPrivate(table, store, path);
  }
}

/** Gives the agent a directory of its own at `path`, unless it can write there already or the path holds what it needs. */
export function keepPrivate(table: MountTable, store: string, path: string): void {
  if (!isAbsolute(path) || ['private', 'writable'].includes(exposureAt(table, path) ?? '')) return;
  const { real } = follow(path);
  if (table.mounts.has(real) || table.roots.some((root) => isWithin(real, root))) return;
  if (isVisible(table, real) && !entryAt(real)?.isDirectory()) return;
  keepName(table, path);
  if (['private', 'writable'].includes(exposureAt(table, real) ?? '')) return;
  table.mounts.set(real, {
    exposure: 'private',
    why: 'caches and settings',
    source: join(store, 'elsewhere', fileName(real)),
  });
}

export function fileName(text: string): string {
  return encodeURIComponent(text).replace(/^\./, '%2E');
}
