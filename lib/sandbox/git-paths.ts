import { dirname, join, resolve } from 'node:path';
import type { Environment } from '../common/environment.ts';
import { readIfPresent } from '../system/files.ts';
import { findLinkedWorktree, type LinkedWorktree } from '../system/git-worktree.ts';
import { configuredPath, type GitConfig, readGitConfig, sharedConfigFiles } from './git-config.ts';
import type { WorkTree } from './git-index.ts';
import { entriesIn, entryAt, realPaths, upwardFrom } from './paths.ts';

export interface GitPaths {
  workTree?: WorkTree;
  /** A linked worktree's git directories. */
  writable: string[];
  /** What makes git run a program or look elsewhere, each with the content of a stand-in that changes nothing. */
  protected: [path: string, content?: string][];
}

export function gitPaths(cwd: string, env: Environment): GitPaths {
  const linked = confirmed(findLinkedWorktree(cwd));
  const root = linked?.root ?? upwardFrom(cwd).find((directory) => isGitDirectory(join(directory, '.git')));
  const isRoot = root === cwd && linked === undefined;
  // Anywhere else, a `.git` made or changed by the agent would choose the repository, and so the policy, next time.
  const pointer: GitPaths['protected'] = isRoot ? [] : [[join(cwd, '.git')]];
  if (root === undefined) return { writable: [], protected: pointer };

  const commonDir = linked?.commonDir ?? join(root, '.git');
  const worktrees = subdirectories(join(commonDir, 'worktrees')).flatMap((directory): GitPaths['protected'] =>
    directory === linked?.gitDir ? [...redirections(directory), [join(directory, 'gitdir'), '']] : [[directory]],
  );
  const workTree = { root, gitDir: linked?.gitDir ?? commonDir };
  const submodules = submodulesOf(commonDir);
  const shared = readGitConfig(sharedConfigFiles(env), env);
  const configured = [
    ...configuredPaths([join(commonDir, 'config'), join(workTree.gitDir, 'config.worktree')], shared, env, root),
    ...submodules.flatMap((gitDir) =>
      configuredPaths([join(gitDir, 'config'), join(gitDir, 'config.worktree')], shared, env),
    ),
  ];
  return {
    workTree,
    writable: linked === undefined ? [] : [commonDir],
    protected: [...pointer, ...[commonDir, ...submodules].flatMap(repositoryPaths), ...worktrees, ...configured],
  };
}

/** A `.git` file can point anywhere. What it points at is opened only if that lists this worktree as one of its own. */
function confirmed(linked: LinkedWorktree | undefined): LinkedWorktree | undefined {
  if (linked === undefined) return undefined;
  const [gitDir, commonDir] = realPaths([linked.gitDir, linked.commonDir]);
  if (!gitDir || !commonDir || dirname(gitDir) !== join(commonDir, 'worktrees')) return undefined;
  const back = resolve(gitDir, readIfPresent(join(gitDir, 'gitdir'))?.trimEnd() ?? '');
  return realPaths([back])[0] === join(linked.root, '.git') ? { ...linked, gitDir, commonDir } : undefined;
}

function repositoryPaths(gitDir: string): GitPaths['protected'] {
  return [[join(gitDir, 'hooks')], [join(gitDir, 'config'), ''], ...redirections(gitDir)];
}

/** Git takes hooks and config from wherever `commondir` points, in a main repository too. */
function redirections(gitDir: string): GitPaths['protected'] {
  return [
    [join(gitDir, 'commondir'), '.\n'],
    [join(gitDir, 'config.worktree'), ''],
  ];
}

/** Every file of a repository's configuration, and each `core.hooksPath`, which hook managers point into the work tree. */
function configuredPaths(
  own: [string, string],
  shared: GitConfig,
  env: Environment,
  root?: string,
): GitPaths['protected'] {
  const { files, entries } = readGitConfig(own, env);
  const valuesOf = (wanted: string) =>
    [...shared.entries, ...entries].filter(({ key }) => key === wanted).map(({ value }) => value);
  // A submodule's configuration says where its work tree is.
  const base = root ?? resolve(dirname(own[0]), valuesOf('core.worktree').at(-1) ?? '');
  return [
    ...[...shared.files, ...files].map((file): [string, string] => [file, '']),
    ...valuesOf('core.hookspath').map((path): [string] => [configuredPath(path, base, env)]),
  ];
}

function submodulesOf(gitDir: string): string[] {
  return repositoriesBelow(join(gitDir, 'modules')).flatMap((submodule) => [submodule, ...submodulesOf(submodule)]);
}

function repositoriesBelow(directory: string): string[] {
  return subdirectories(directory).flatMap((path) => (isGitDirectory(path) ? [path] : repositoriesBelow(path)));
}

function isGitDirectory(path: string): boolean {
  return entryAt(join(path, 'HEAD')) !== undefined;
}

function subdirectories(directory: string): string[] {
  return entriesIn(directory)
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => join(directory, name));
}
