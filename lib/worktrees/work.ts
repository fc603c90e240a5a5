// What there is in a worktree that is nowhere else.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { SupervisorError } from '../common/errors.ts';
import { counted } from '../common/text.ts';
import { startOf } from './claim.ts';
import type { Git } from './git.ts';
import { gitIn, placeOf, type Worktree } from './repository.ts';

export type FileChange = { path: string; added: number | null; removed: number | null };

export interface Work {
  /** Where its branch is, unless the agent has deleted that. */
  tip: string | undefined;
  /** Whether its branch, or what is checked out, is no longer where it started. */
  hasMoved: boolean;
  /** What it has checked out in place of its own branch, where `git merge` of that would not find the work. */
  strayedTo: string | undefined;
  /** The commits that are on no branch but agents'. */
  unmerged: number;
  uncommitted: number;
  ignored: number;
  /** Since it left the main checkout's history. Lines are not counted in a binary or untracked file. */
  files: FileChange[];
}

const STATUS = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=dirty'];

export async function workIn(worktree: Worktree): Promise<Work> {
  const place = placeOf(worktree);
  if (place === undefined) throw unknownToGit(worktree);
  const git = await gitIn(worktree.repository, place);
  const commitOf = (name: string) => git.ask('rev-parse', '--quiet', '--verify', `${name}^{commit}`);
  const [head, ref, tip, mainHead, entries, unwatched] = await Promise.all([
    commitOf('HEAD'),
    git.ask('symbolic-ref', '--quiet', 'HEAD'),
    commitOf(`refs/heads/${worktree.branch}`),
    commitOf('main-worktree/HEAD'),
    statusOf(git, '--ignored=matching'),
    unwatchedIn(git, worktree.path),
  ]);
  const start = startOf(worktree);
  const [own, shared] = [[head, tip].flatMap((id) => id ?? []), [start, mainHead].flatMap((id) => id ?? [])];
  // Not the main checkout's HEAD: to try an agent's work, people check out its commit there for a while.
  const elsewhere = ['--not', ...(start ? [start] : []), '--exclude=agent/*', '--branches'];
  const fork = head && shared.length > 0 ? await git.ask('merge-base', head, ...shared) : undefined;
  const marked = (mark: string) => entries.filter((entry) => entry.startsWith(mark)).map((entry) => entry.slice(3));
  const isAtStart = start !== undefined && head === start && tip === start;
  const left = isAtStart ? await leftBehind(git, start) : 0;
  return {
    tip,
    hasMoved: !isAtStart || left > 0,
    strayedTo: ref === `refs/heads/${worktree.branch}` ? undefined : (ref?.replace('refs/heads/', '') ?? 'no branch'),
    unmerged: left + Number(await git.run('rev-list', '--count', ...own, ...elsewhere, '--')),
    uncommitted: entries.length - marked('!!').length + unwatched,
    ignored: marked('!!').length,
    files: [
      ...(fork ? await changesSince(git, fork) : []),
      ...marked('??').map((path) => ({ path, added: null, removed: null })),
    ],
  };
}

/** Each is two letters, a space and a path. */
export async function statusOf(git: Git, ...more: string[]): Promise<string[]> {
  return (await git.run(...STATUS, ...more)).split('\0').slice(0, -1);
}

export function isUntouched({ hasMoved, uncommitted, ignored }: Work): boolean {
  return !hasMoved && uncommitted === 0 && ignored === 0;
}

/** Such as `3 files changed (+12 -4), 2 unmerged commits, 1 uncommitted file`. */
export function describeWork(work: Work): string {
  return sizeOf(work) + (work.strayedTo ? `, with ${work.strayedTo} checked out` : '');
}

function sizeOf({ files, unmerged, uncommitted, ignored, hasMoved }: Work): string {
  const sum = (side: 'added' | 'removed') => files.reduce((total, file) => total + (file[side] ?? 0), 0);
  const lines = sum('added') + sum('removed') > 0 ? ` (+${sum('added')} -${sum('removed')})` : '';
  const parts = [
    files.length > 0 && `${counted(files.length, 'file')} changed${lines}`,
    unmerged > 0 && counted(unmerged, 'unmerged commit'),
    uncommitted > 0 && counted(uncommitted, 'uncommitted file'),
  ].filter(Boolean);
  if (parts.length > 0) return parts.join(', ');
  return hasMoved ? 'all merged' : ignored > 0 ? 'only files that git ignores' : 'no change';
}

export function unknownToGit({ name, path }: Worktree): SupervisorError {
  return new SupervisorError('conflict', `${path} is not a whole worktree of this repository`, {
    hint: `copy out what you need, and run \`worktree remove --force ${name}\``,
  });
}

/** Commits that the agent made and then went back from. Only the worktree's own reflog leads to them, and goes with it. */
async function leftBehind(git: Git, start: string): Promise<number> {
  const visited = new Set((await git.run('rev-list', '--walk-reflogs', '-n', '1000', 'HEAD', '--')).match(/\w+/g));
  visited.delete(start);
  if (visited.size === 0) return 0;
  return Number(await git.run('rev-list', '--count', ...visited, '--not', start, '--branches', '--'));
}

async function changesSince(git: Git, commit: string): Promise<FileChange[]> {
  const listed = await git.run('diff-index', '--numstat', '-z', '--ignore-submodules=dirty', commit, '--');
  const lines = (count = '-') => (count === '-' ? null : Number(count));
  return [...listed.matchAll(/(\S+)\t(\S+)\t([^\0]*)\0/g)].map(([, added, removed, path = '']) => ({
    path,
    added: lines(added),
    removed: lines(removed),
  }));
}

/**
 * `status` is silent about a file that git was told to assume unchanged, and is not asked to enter a repository inside
 * this one, whose settings are the agent's. Each of those that has any content counts as uncommitted.
 */
async function unwatchedIn(git: Git, root: string): Promise<number> {
  const entries = (await git.run('ls-files', '-v', '--stage', '-z')).split('\0').slice(0, -1);
  const paths = entries
    .filter((entry) => /^([a-zS]|. 160000) /.test(entry))
    .map((entry) => entry.replace(/^.*?\t/, ''));
  const hasContent = (path: string) =>
    existsSync(path) && (!statSync(path).isDirectory() || readdirSync(path).length > 0);
  return paths.filter((path) => hasContent(join(root, path))).length;
}
