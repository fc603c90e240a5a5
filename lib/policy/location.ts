import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { Environment } from '../common/environment.ts';
import { UsageError } from '../common/errors.ts';
import { isWithin, upwardFrom } from '../sandbox/paths.ts';
import { findLinkedWorktree, type LinkedWorktree } from '../system/git-worktree.ts';
import { xdgDirectory } from '../system/home.ts';
import { whyUnwritable } from '../system/writable.ts';
import { MISNAMED_PROJECT_FILE, PROJECT_FILE } from './candidates.ts';
import { mayHoldGate } from './misnamed.ts';

/** Where one project's files are. Finding this parses none of them. */
export interface Location {
  root: string;
  /** Names the project among those of one user: part of its name, and a hash of its root. */
  key: string;
  /** The operator's private directory for this project. */
  stateDir: string;
  /** `.sdd`: the decision records and the audit chain. */
  recordsDir: string;
  settingsPath: string;
  /** The settings were asked for by name, so they must exist. */
  settingsNamed: boolean;
  /** `BERNSTEIN_CREDENTIAL_POLICY_PATH`. */
  credentialPolicyPath: string | undefined;
  auditKeyPath: string;
  /** The environment of whoever runs the supervisor: opt-outs and secret sources are read from it. */
  env: Environment;
}

export interface LocateOptions {
  cwd: string;
  env: Environment;
  workdir?: string;
  config?: string;
}

export function locate({ cwd, env, workdir, config }: LocateOptions): Location {
  refuseEmpty('--workdir', workdir);
  refuseEmpty('--config', config);
  const { root, marked } =
    workdir === undefined ? findRoot(cwd) : { root: namedRoot(resolve(cwd, workdir)), marked: true };
  const stateDir = stateDirOf(root, env);
  // The agents of a root that has gone can still be listed and stopped.
  if (workdir !== undefined && !isDirectory(root) && !existsSync(stateDir)) {
    throw new UsageError(`--workdir \`${workdir}\` is not a directory`);
  }
  const named = (path: string | undefined) => (path ? resolve(cwd, path) : undefined);
  const settingsPath = named(config ?? env.BERNSTEIN_SUPERVISOR_CONFIG);
  return {
    root,
    key: basename(stateDir),
    stateDir,
    recordsDir: join(marked && canHoldRecords(root) ? root : stateDir, '.sdd'),
    settingsPath: settingsPath ?? join(xdgDirectory(env, 'XDG_CONFIG_HOME'), 'bernstein', 'supervisor.yaml'),
    settingsNamed: settingsPath !== undefined,
    credentialPolicyPath: named(env.BERNSTEIN_CREDENTIAL_POLICY_PATH),
    auditKeyPath: named(env.BERNSTEIN_AUDIT_KEY_PATH) ?? join(stateDir, '../../audit.key'),
    env,
  };
}

export function stateDirOf(root: string, env: Environment): string {
  return join(xdgDirectory(env, 'XDG_STATE_HOME'), 'bernstein', 'supervisor', keyOf(root));
}

/** Part of a directory's name, and a hash of its path. */
export function keyOf(root: string): string {
  return `${basename(root).replace(/\W/g, '_').slice(0, 20)}-${fnv1a64(root)}`;
}

/** An unset shell variable gives an empty value. Taken for the default, it could remove a gate. */
export function refuseEmpty<Value extends string | undefined>(flag: string, value: Value): Value {
  if (value === '') throw new UsageError(`${flag} is empty`, { hint: 'give it a value, or leave it out' });
  return value;
}

/** The directories, other than the root and those above it, whose policy files are in force in `workdir`. */
export function directoriesUnder(root: string, workdir: string): { path: string; reason: 'local' | 'worktree' }[] {
  const upTo = (top: string, from: string, reason: 'local' | 'worktree') =>
    upwardFrom(from).flatMap((path) => (isWithin(path, top) && path !== root ? { path, reason } : []));
  // A linked worktree that is named as the root is still judged by the main one's policy too.
  const around = findLinkedWorktree(root);
  if (around?.mainRoot)
    return [...upTo(root, workdir, 'local'), ...upTo(around.mainRoot, inMainWorktree(root, around), 'worktree')];
  const linked = findLinkedWorktree(workdir);
  const start = inMainWorktree(workdir, linked);
  if (!isWithin(start, root)) return [];
  return [...upTo(root, start, 'local'), ...(linked?.mainRoot ? upTo(linked.root, workdir, 'worktree') : [])];
}

/** The same for a directory that has moved, and another for one that has taken its place. */
export function identityOf(directory: string): string {
  const stats = statSync(directory, { bigint: true, throwIfNoEntry: false });
  return stats ? `${stats.ino}-${stats.birthtimeNs}` : '';
}

export function namedRoot(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : join(namedRoot(dirname(path)), basename(path));
}

function isDirectory(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** A linked worktree is judged by the main worktree's policy, which the agent working in it does not edit. */
function findRoot(cwd: string): { root: string; marked: boolean } {
  const here = realpathSync.native(cwd);
  const start = inMainWorktree(here, findLinkedWorktree(here));
  const nearest = (isMarked: (directory: string) => boolean) => upwardFrom(start).find(isMarked);
  const root =
    nearest((directory) => holds(directory, PROJECT_FILE) || mayHoldGate(join(directory, MISNAMED_PROJECT_FILE))) ??
    nearest((directory) => holds(directory, '.bernstein') || holds(directory, '.git'));
  return { root: root ?? here, marked: root !== undefined };
}

function inMainWorktree(directory: string, linked: LinkedWorktree | undefined): string {
  return linked?.mainRoot === undefined ? directory : join(linked.mainRoot, relative(linked.root, directory));
}

/** A project in a container's read-only image has no place for records. One that has `.sdd` keeps them there or refuses. */
function canHoldRecords(root: string): boolean {
  return holds(root, '.sdd') || whyUnwritable(root) !== 'EROFS';
}

function holds(directory: string, mark: string): boolean {
  return existsSync(join(directory, mark));
}

/** Not SHA-256, because loading `node:crypto` would add a tenth to every launch through a running supervisor. */
function fnv1a64(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(16).padStart(16, '0');
}
