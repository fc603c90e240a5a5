import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { SupervisorError } from '../common/errors.ts';
import { claim } from './claim.ts';
import { gitIn, placeOf, type Worktree } from './repository.ts';
import { describeWork, workIn } from './work.ts';

/** Removes a worktree with its branch, and gives the commit that the branch was at. */
export async function removeWorktree(worktree: Worktree, { force = false }): Promise<string | undefined> {
  const { name, path, branch } = worktree;
  if (!existsSync(path) && placeOf(worktree) === undefined)
    throw new SupervisorError('not_found', `there is no worktree \`${name}\``, { hint: '`worktree list` shows them' });
  const release = claim(worktree);
  try {
    // Of one that was deleted by hand, only git's entry goes. Its branch stays.
    const looking = existsSync(path) ? workIn(worktree) : undefined;
    const work = await looking?.catch((error) => (force ? undefined : Promise.reject(error)));
    if (!force && work && work.unmerged + work.uncommitted > 0) {
      throw new SupervisorError('conflict', `the worktree \`${name}\` holds work: ${describeWork(work)}`, {
        hint: `commit it and merge \`${branch}\`, or discard it with --force`,
      });
    }
    await erase(worktree, work?.tip);
    return work?.tip;
  } finally {
    release();
  }
}

/** For whoever has the claim. The branch goes only if it is still at `tip`, and is not checked out elsewhere. */
export async function erase(worktree: Worktree, tip: string | undefined): Promise<void> {
  const { repository, path, branch } = worktree;
  const place = placeOf(worktree);
  // `git worktree remove` would follow the `.git` that the agent has left.
  rmSync(path, { recursive: true, force: true });
  // Git passes over an entry without `gitdir`, and would fail on half of one.
  for (const own of place ? [join(place.gitDir, 'gitdir'), place.gitDir] : [])
    rmSync(own, { recursive: true, force: true });
  if (tip === undefined) return;
  const git = await gitIn(repository, repository.main);
  const ref = `refs/heads/${branch}`;
  await patiently(async () => {
    // `git branch -D` would write the repository's config anew, under the sandboxes that keep it read-only.
    if ((await git.run('for-each-ref', '--format=%(worktreepath)', ref)) === '')
      await git.run('update-ref', '--no-deref', '-d', ref, tip);
  });
}

/** Git fails when it meets a worktree that another git is in the middle of adding, or a lock on the refs. */
export async function patiently(work: () => Promise<unknown>, triesLeft = 8): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (triesLeft === 0 || !/commondir|\.lock|\.git\/worktrees/.test(String(error))) throw error;
    await delay(Math.random() * 300);
    await patiently(work, triesLeft - 1);
  }
}
