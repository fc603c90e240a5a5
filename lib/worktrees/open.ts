import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Environment } from '../common/environment.ts';
import { messageOf, SupervisorError, UsageError } from '../common/errors.ts';
import { checkName, checkSessionName } from '../common/names.ts';
import { namedRoot } from '../policy/location.ts';
import { readIfPresent, replaceFile } from '../system/files.ts';
import { findLinkedWorktree } from '../system/git-worktree.ts';
import { claim, noteStart } from './claim.ts';
import { erase, patiently } from './remove.ts';
import { gitIn, placeOf, type Repository, requireRepository, type Worktree, worktreeNamed } from './repository.ts';
import { describeWork, isUntouched, unknownToGit, workIn } from './work.ts';

interface OpenWorktree {
  name: string;
  /** The caller's directory, as it is in the worktree. */
  cwd: string;
  /** Removes it if it is untouched, and else says what is kept. It never fails, and only the first call does anything. */
  close(): Promise<string | undefined>;
}

export type WorktreeWish = { cwd: string; env: Environment; name?: string; role?: string };

/** Makes the worktree of that name, or takes up one that was kept. It is this process's until it is closed. */
export async function openWorktree(wish: WorktreeWish): Promise<OpenWorktree> {
  const worktree = await chooseWorktree(wish);
  const { name, path, repository } = worktree;
  let release: (() => void) | undefined = claim(worktree);
  const close = async () => {
    const letGo = release;
    release = undefined;
    return letGo && tidy(worktree).finally(letGo);
  };
  try {
    if (!existsSync(path)) await create(worktree);
    requireWhole(worktree);
    return { name, cwd: enter(join(path, relative(repository.here.workTree, namedRoot(wish.cwd)))), close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Makes nothing. */
export async function chooseWorktree({ cwd, env, name, role = 'default' }: WorktreeWish): Promise<Worktree> {
  const repository = requireRepository(namedRoot(cwd), env);
  if (name !== undefined) return worktreeNamed(repository, checkSessionName(name));
  return unusedWorktree(repository, checkName('role', role).replaceAll('.', '-'));
}

async function unusedWorktree(repository: Repository, stem: string): Promise<Worktree> {
  const worktree = worktreeNamed(repository, `${stem}-${randomBytes(3).toString('hex')}`);
  const git = await gitIn(repository, repository.main);
  const isUsed = existsSync(worktree.path) || (await git.ask('rev-parse', '-q', '--verify', worktree.branch));
  return isUsed ? unusedWorktree(repository, stem) : worktree;
}

async function create(worktree: Worktree): Promise<void> {
  const { repository, path, branch } = worktree;
  const git = await gitIn(repository, repository.here, { checksOut: true });
  const ref = `refs/heads/${branch}`;
  const head = await git.ask('rev-parse', '--quiet', '--verify', 'HEAD^{commit}');
  if (head === undefined)
    throw new UsageError('a worktree starts from a commit, and this branch has none', { hint: 'commit first' });
  // Git still lists a worktree whose directory was deleted by hand.
  await erase(worktree, undefined);
  const isNew = (await git.ask('rev-parse', '--quiet', '--verify', ref)) === undefined;
  // An older branch did not start here, and all that is on no other branch counts as its work.
  if (isNew) {
    noteStart(worktree, head);
    await patiently(() => git.run('update-ref', '--no-deref', ref, head, ''));
  }
  await patiently(() => git.run('worktree', 'add', '--quiet', '--lock', path, branch)).catch(async (error) => {
    if (isNew && !existsSync(path)) await erase(worktree, head);
    throw error;
  });
  keepLocked(worktree);
}

/** A sandbox does not show other agents' worktrees, so `git worktree prune` there would take them for deleted. */
function keepLocked(worktree: Worktree): void {
  const place = placeOf(worktree);
  if (place === undefined) throw unknownToGit(worktree);
  const reason = `use \`bernstein-supervisor worktree remove ${worktree.name}\`\n`;
  // Agents write in the repository, so a link of that name must not be followed.
  replaceFile(join(place.gitDir, 'locked'), reason, { mode: 0o644 });
}

/** Its `.git` decides whose policy applies. And its lock has git's own wording until all of it is checked out. */
function requireWhole(worktree: Worktree): void {
  const place = placeOf(worktree);
  const isLinked = place !== undefined && findLinkedWorktree(worktree.path)?.gitDir === place.gitDir;
  if (!isLinked || readIfPresent(join(place.gitDir, 'locked'))?.trim() === 'added with --lock')
    throw unknownToGit(worktree);
}

/** The directory may hold no tracked file, or be a link on this branch. */
function enter(directory: string): string {
  if (namedRoot(directory) !== directory)
    throw new SupervisorError('conflict', `${directory} is a link, which could lead out of the worktree`);
  mkdirSync(directory, { recursive: true });
  return directory;
}

async function tidy(worktree: Worktree): Promise<string | undefined> {
  const { branch, path } = worktree;
  if (!existsSync(path)) return undefined;
  try {
    const work = await workIn(worktree);
    if (!isUntouched(work)) return `${branch} is kept: ${describeWork(work)}, in ${path}`;
    await erase(worktree, work.tip);
    return undefined;
  } catch (error) {
    return `${branch} is kept, in ${path}: ${messageOf(error)}`;
  }
}
