import { resolve } from 'node:path';
import type { Command } from 'commander';
import { messageOf } from '../../common/errors.ts';
import { checkSessionName } from '../../common/names.ts';
import { printable } from '../../common/text.ts';
import { namedRoot } from '../../policy/location.ts';
import { removeWorktree } from '../../worktrees/remove.ts';
import { requireRepository, type Worktree, worktreeNamed, worktreesOf } from '../../worktrees/repository.ts';
import { describeWork, workIn } from '../../worktrees/work.ts';
import { commandGroup, currentDirectory, type ProjectOptions, projectCommand } from '../options.ts';
import { print, printJson } from '../terminal/output.ts';
import { printColumns } from '../terminal/table.ts';

export function register(program: Command): void {
  const group = commandGroup(program, 'worktree', 'The worktrees that `run --worktree` has kept', 'worktree list');
  projectCommand(group, 'list', 'List the worktrees, with the work that each holds', 'worktree list').action(list);
  projectCommand(group, 'remove <worktree...>', 'Remove worktrees and their branches', 'worktree remove fix-login')
    .option('--force', 'even with work that is not committed or not merged')
    .action(remove);
}

async function list(options: ProjectOptions): Promise<void> {
  const rows = [];
  for (const worktree of worktreesOf(repositoryOf(options))) rows.push(await rowOf(worktree));
  if (options.json) printJson(rows);
  else printColumns(rows, { NAME: 'name', BRANCH: 'branch', WORK: 'summary', PATH: 'path' });
}

async function rowOf(worktree: Worktree) {
  const { name, branch, path } = worktree;
  try {
    const work = await workIn(worktree);
    return { name, branch, path, unmerged: work.unmerged, uncommitted: work.uncommitted, summary: describeWork(work) };
  } catch (error) {
    return { name, branch, path, unmerged: null, uncommitted: null, summary: messageOf(error) };
  }
}

async function remove(names: string[], options: ProjectOptions & { force?: boolean }): Promise<void> {
  const repository = repositoryOf(options);
  const removed = [];
  for (const worktree of names.map((name) => worktreeNamed(repository, checkSessionName(name)))) {
    const { name, branch } = worktree;
    const commit = (await removeWorktree(worktree, options)) ?? null;
    removed.push({ name, branch, commit });
    if (!options.json) print(printable(`removed ${name}${commit ? `; ${branch} was at ${commit.slice(0, 12)}` : ''}`));
  }
  if (options.json) printJson(removed);
}

function repositoryOf({ workdir = '' }: ProjectOptions) {
  return requireRepository(namedRoot(resolve(currentDirectory(workdir), workdir)), process.env);
}
