import { readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { readIfPresent } from './files.ts';

export interface LinkedWorktree {
  root: string;
  /** This worktree's own git directory, inside `commonDir`. */
  gitDir: string;
  /** The repository's objects, refs, hooks and config. */
  commonDir: string;
  /** Absent when the repository is bare. */
  mainRoot: string | undefined;
}

/** Reads git's own files rather than running git. A submodule has no `commondir`, and so is no linked worktree. */
export function findLinkedWorktree(directory: string): LinkedWorktree | undefined {
  const dotGit = join(directory, '.git');
  const stats = statSync(dotGit, { throwIfNoEntry: false });
  if (stats === undefined) return directory === dirname(directory) ? undefined : findLinkedWorktree(dirname(directory));

  const pointer = stats.isFile() ? /^gitdir: (.+)/.exec(readFileSync(dotGit, 'utf8'))?.[1] : undefined;
  if (pointer === undefined) return undefined;
  const gitDir = resolve(directory, pointer);
  const common = readIfPresent(join(gitDir, 'commondir'));
  if (common === undefined) return undefined;
  const commonDir = resolve(gitDir, common.trimEnd());
  return {
    root: directory,
    gitDir,
    commonDir,
    mainRoot: basename(commonDir) === '.git' ? dirname(commonDir) : undefined,
  };
}
