import { join } from 'node:path';
import type { Environment } from '../common/environment.ts';
import { RefusedError } from '../common/errors.ts';
import { xdgDirectory } from '../system/home.ts';
import { agentLoginPaths, credentialPaths, dotenvFiles } from './credential-paths.ts';
import { gitPaths } from './git-paths.ts';
import { type Access, accessAt, isVisible, type MountTable, protect, unmountWithin } from './mount-table.ts';
import { isWithin, realPaths } from './paths.ts';
import type { SandboxedCommand, SandboxPlan } from './types.ts';

/** What a backend brings to the layout. */
export interface Base {
  mounts: readonly (readonly [path: string, access: Access])[];
  /** Real paths to show read-only where they would not be seen. */
  readable: readonly string[];
}

/** The mounts that every backend makes. `cwd` is a real path. This reads the disk and changes nothing. */
export function layOut(plan: SandboxPlan, { cwd, hostEnv }: SandboxedCommand, base: Base): MountTable {
  const table: MountTable = { mounts: new Map(base.mounts), placeholders: new Map() };
  const git = gitPaths(cwd);
  const roots = realPaths([plan.projectRoot, ...git.readable]);
  const guarded = realPaths(plan.protectedPaths);
  const agentConfig = realPaths(plan.agentConfigPaths).filter(
    (path) => !table.mounts.has(path) && !guarded.some((parent) => isWithin(path, parent)),
  );
  const operator = { writable: realPaths(plan.operator.writable), readable: realPaths(plan.operator.readable) };
  if (table.mounts.has(cwd)) throw unfitDirectory(cwd, 'which it replaces or keeps read-only');
  // Bernstein keeps its linked worktrees inside `.sdd`.
  if (git.writable.length === 0 && guarded.some((path) => isWithin(cwd, path)))
    throw unfitDirectory(cwd, 'which it protects');

  for (const path of [cwd, ...git.writable, ...agentConfig, ...operator.writable]) table.mounts.set(path, 'writable');
  for (const path of [...roots, ...base.readable].sort()) {
    if (!isVisible(table, path) && !table.mounts.has(path)) table.mounts.set(path, 'readonly');
  }
  for (const path of operator.readable) table.mounts.set(path, 'readonly');

  const supervisor = [...plan.hiddenPaths, ...supervisorDirectories(hostEnv)];
  // These two in the working directory would make it the project root of the next launch.
  const marks = ['bernstein.yaml', '.bernstein'].map((name) => join(cwd, name));
  for (const path of [...marks, ...plan.protectedPaths, ...supervisor].sort()) protect(table, path);
  for (const [path, content] of git.protected) protect(table, path, content);

  const secrets = [
    ...realPaths([...supervisor, ...plan.operator.hidden]),
    ...credentialPaths(hostEnv),
    ...agentLoginPaths(hostEnv).filter((path) => !agentConfig.some((own) => isWithin(path, own))),
    ...dotenvFiles([cwd, ...roots], hostEnv),
  ];
  hide(table, secrets, [...operator.writable, ...operator.readable]);
  if (!isVisible(table, cwd)) throw unfitDirectory(cwd, 'which it hides');
  return table;
}

/** Those of the caller's other projects, whose operator tokens are as powerful as this one's. */
function supervisorDirectories(env: Environment): string[] {
  return (['XDG_STATE_HOME', 'XDG_CONFIG_HOME'] as const).map((name) => join(xdgDirectory(env, name), 'bernstein'));
}

/** Only the operator can open a hidden path, by naming it or something in it. */
function hide(table: MountTable, paths: readonly string[], opened: readonly string[]): void {
  for (const path of paths.filter((candidate) => !opened.includes(candidate)).sort()) {
    if (accessAt(table, path) === 'hidden' || table.mounts.get(path) === 'fresh') continue;
    unmountWithin(table, path, opened);
    if (isVisible(table, path)) table.mounts.set(path, 'hidden');
  }
}

function unfitDirectory(cwd: string, why: string): RefusedError {
  return new RefusedError(`a sandbox cannot work in \`${cwd}\`, ${why}`, {
    hint: "launch from the project's directory",
  });
}
