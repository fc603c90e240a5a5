// What a session changed, as git tells it. The supervisor is not asked: only this user's own directories are read.
import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { messageOf } from '../../common/errors.ts';
import { counted } from '../../common/text.ts';
import { isWithin } from '../../sandbox/paths.ts';
import type { SessionView } from '../../sessions/session-views.ts';
import { findRepository, gitIn, type Repository, worktreeNamed } from '../../worktrees/repository.ts';
import { describeWork, type FileChange, statusOf, workIn } from '../../worktrees/work.ts';

const MAX_FILES = 10;

/** `root` is the project's. The session's own directory is an agent's to fill, so no repository is looked for there. */
export async function changesOf(session: SessionView, root: string): Promise<string[]> {
  const { workdir, state } = session;
  if (state === 'refused') return ['nothing: it did not start'];
  const repository = findRepository(root, process.env);
  if (workdir === null || repository === undefined) return ['not known: it did not run in a repository here'];
  const isOwn = isWithin(workdir, repository.folder);
  const asking = isOwn ? inWorktree(repository, workdir) : inSharedCheckout(repository, session, workdir);
  return asking.catch((error) => [`not known: ${messageOf(error)}`]);
}

async function inWorktree(repository: Repository, workdir: string): Promise<string[]> {
  const worktree = worktreeNamed(repository, relative(repository.folder, workdir).split('/')[0] ?? '');
  if (!existsSync(worktree.path)) return ['nothing is left: its worktree has been removed'];
  const work = await workIn(worktree);
  return [`${worktree.branch}: ${describeWork(work)}`, ...firstOf(work.files.map(describeFile))];
}

async function inSharedCheckout(repository: Repository, session: SessionView, workdir: string): Promise<string[]> {
  if (!isWithin(workdir, repository.main.workTree)) return ['not known: it did not run in the main checkout'];
  const git = await gitIn(repository, repository.main, { withLfs: false });
  const during = [`--since=${session.started_at}`, ...(session.ended_at ? [`--until=${session.ended_at}`] : [])];
  const commits = Number(await git.run('rev-list', '--count', ...during, '--ignore-missing', 'HEAD', '--'));
  const files = await statusOf(git);
  const summary = `${counted(commits, 'commit')} while it ran, and ${counted(files.length, 'uncommitted file')} now`;
  return [`in the shared checkout, by anyone: ${summary}`, ...firstOf(files.map((entry) => entry.slice(3)))];
}

function describeFile({ path, added, removed }: FileChange): string {
  return added === null ? path : `${path} (+${added} -${removed})`;
}

function firstOf(files: readonly string[]): string[] {
  const more = files.length - MAX_FILES;
  return [...files.slice(0, MAX_FILES), ...(more > 0 ? [`and ${more} more`] : [])].map((line) => `  ${line}`);
}
