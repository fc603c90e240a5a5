import { readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { readIfPresent } from '../system/files.ts';
import { findLinkedWorktree, type LinkedWorktree } from '../system/git-worktree.ts';
import { entryAt, ifReachable, realPaths, upwardFrom } from './paths.ts';

export interface GitPaths {
  /** The work tree's root. */
  readable: string[];
  /** A linked worktree's git directories. */
  writable: string[];
  /** What makes git run a program or look elsewhere, each with the content of a stand-in that changes nothing. */
  protected: [path: string, content?: string][];
}

export function gitPaths(cwd: string): GitPaths {
  const linked = confirmed(findLinkedWorktree(cwd));
  const root = linked?.root ?? upwardFrom(cwd).find((directory) => isGitDirectory(join(directory, '.git')));
  const isRoot = root === cwd && linked === undefined;
  // Anywhere else, a `.git` made or changed by the agent would choose the repository, and so the policy, next time.
  const pointer: GitPaths['protected'] = isRoot ? [] : [[join(cwd, '.git')]];
  if (root === undefined) return { readable: [], writable: [], protected: pointer };

  const commonDir = linked?.commonDir ?? join(root, '.git');
  const worktrees = subdirectories(join(commonDir, 'worktrees')).flatMap((directory): GitPaths['protected'] =>
    directory === linked?.gitDir ? [...redirections(directory), [join(directory, 'gitdir'), '']] : [[directory]],
  );
  return {
    readable: [root],
    writable: linked === undefined ? [] : [commonDir],
    protected: [...pointer, ...repositoryPaths(commonDir), ...worktrees, ...configuredPaths(commonDir, root)],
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

/** The hooks and config of a repository, and of its submodules. */
function repositoryPaths(gitDir: string): GitPaths['protected'] {
  return [
    [join(gitDir, 'hooks')],
    [join(gitDir, 'config'), ''],
    ...redirections(gitDir),
    ...repositoriesBelow(join(gitDir, 'modules')).flatMap(repositoryPaths),
  ];
}

/** Git takes hooks and config from wherever `commondir` points, in a main repository too. */
function redirections(gitDir: string): GitPaths['protected'] {
  return [
    [join(gitDir, 'commondir'), '.\n'],
    [join(gitDir, 'config.worktree'), ''],
  ];
}

/** `core.hooksPath`, which hook managers point into the work tree. */
function configuredPaths(gitDir: string, root: string): GitPaths['protected'] {
  const config = readIfPresent(join(gitDir, 'config')) ?? '';
  return [...config.matchAll(/^\s*hookspath\s*=\s*"?([^~"\s][^"\n]*?)"?\s*$/gim)].map(([, path = '']) => [
    resolve(root, path),
  ]);
}

function repositoriesBelow(directory: string): string[] {
  return subdirectories(directory).flatMap((path) => (isGitDirectory(path) ? [path] : repositoriesBelow(path)));
}

function isGitDirectory(path: string): boolean {
  return entryAt(join(path, 'HEAD')) !== undefined;
}

function subdirectories(directory: string): string[] {
  const entries = ifReachable(() => readdirSync(directory, { withFileTypes: true })) ?? [];
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(directory, name));
}
