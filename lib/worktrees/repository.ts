import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Environment } from '../common/environment.ts';
import { UsageError } from '../common/errors.ts';
import { keyOf, namedRoot } from '../policy/location.ts';
import { upwardFrom } from '../sandbox/paths.ts';
import { readIfPresent } from '../system/files.ts';
import { findLinkedWorktree } from '../system/git-worktree.ts';
import { xdgDirectory } from '../system/home.ts';
import { type Git, type GitOptions, type GitPlace, openGit } from './git.ts';

/** A repository, and the folder of its agents' worktrees. */
export interface Repository {
  main: GitPlace;
  /** The checkout that the caller is in: the main one, or a linked one. */
  here: GitPlace;
  /** Among the user's data and not in the state directory, since work must outlast that. */
  folder: string;
  env: Environment;
}

export type Worktree = { repository: Repository; name: string; path: string; branch: string };

export function requireRepository(cwd: string, env: Environment): Repository {
  const repository = findRepository(cwd, env);
  if (repository) return repository;
  throw new UsageError(`a worktree needs a git repository with a checkout of its own, and ${cwd} is in none`, {
    hint: 'run this in a clone, and not in a submodule or a bare repository',
  });
}

/** A submodule or a bare repository has no main checkout by whose policy a worktree could be judged. */
export function findRepository(cwd: string, env: Environment): Repository | undefined {
  const linked = findLinkedWorktree(cwd);
  const root = linked ? linked.mainRoot : upwardFrom(cwd).find((folder) => existsSync(join(folder, '.git')));
  if (root === undefined || !statSync(join(root, '.git'), { throwIfNoEntry: false })?.isDirectory()) return undefined;
  const workTree = realpathSync.native(root);
  const commonDir = join(workTree, '.git');
  const main = { workTree, gitDir: commonDir, commonDir };
  const here = linked ? { workTree: linked.root, gitDir: linked.gitDir, commonDir } : main;
  const home = namedRoot(join(xdgDirectory(env, 'XDG_DATA_HOME'), 'bernstein', 'worktrees'));
  return { main, here, folder: join(home, keyOf(workTree)), env };
}

export function worktreeNamed(repository: Repository, name: string): Worktree {
  return { repository, name, path: join(repository.folder, name), branch: `agent/${name}` };
}

export function worktreesOf(repository: Repository): Worktree[] {
  return foldersIn(repository.folder).map((name) => worktreeNamed(repository, name));
}

/** By the repository's own list of its worktrees. Undefined if that has none at this path. */
export function placeOf({ repository, path }: Worktree): GitPlace | undefined {
  const { commonDir } = repository.main;
  const list = join(commonDir, 'worktrees');
  const leadsHere = (gitDir: string) => {
    const pointer = join(gitDir, 'gitdir');
    const isFile = statSync(pointer, { throwIfNoEntry: false })?.isFile();
    return isFile && dirname(resolve(gitDir, readIfPresent(pointer)?.trimEnd() ?? '')) === path;
  };
  const gitDirs = foldersIn(list).map((name) => join(list, name));
  const gitDir = gitDirs.find(leadsHere);
  return gitDir === undefined ? undefined : { workTree: path, gitDir, commonDir };
}

export function gitIn({ main, folder, env }: Repository, place: GitPlace, more?: Partial<GitOptions>): Promise<Git> {
  return openGit(place, { env, untrusted: [main.workTree, folder], withLfs: true, ...more });
}

function foldersIn(path: string): string[] {
  const entries = existsSync(path) ? readdirSync(path, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
}
