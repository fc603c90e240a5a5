// What happens when the host changes, under a running sandbox, a file that a mount covers.
import { execFileSync } from 'node:child_process';
import { renameSync, rmSync } from 'node:fs';
import { afterEach, expect } from '@jest/globals';
import { BACKEND_NEEDS, IS_SRT } from '../support/backend.ts';
import { testWith } from '../support/needs.ts';
import { AUTHOR, ask, git, repository, SHELL, start } from '../support/sandbox.ts';
import { closeWorlds, until } from '../support/world.ts';

afterEach(closeWorlds);

const test = testWith(...BACKEND_NEEDS, 'git');

test('a mask and a protection are restored, and the note says so', async () => {
  const world = repository({ '.sdd/audit/.gitignore': '*' });
  world.write('apps/web/.env', 'marker=1');
  const shell = start(world, SHELL);
  const isCovered = async () => (await ask(shell, '! grep marker apps/web/.env && ! test -w .git/config')) === '';
  expect(await isCovered()).toBe(true);

  execFileSync('sed', ['-i', 's/1/2/', world.path('apps/web/.env')]);
  git(world, 'config', 'user.name', 'host');
  await until(isCovered);
  git(world, 'stash', '--include-untracked');
  git(world, 'stash', 'pop');
  await until(isCovered);

  expect(await ask(shell, 'git config user.name')).toBe('host\n');
  expect(await ask(shell, 'mv apps aside')).toBeUndefined();
  const { code, note } = await shell.finish();
  expect([code, world.read('apps/web/.env')]).toEqual([0, 'marker=2']);
  expect(note).toEqual(
    ['.git/config', 'apps/web/.env'].map((path) => expect.stringContaining(`\`${path}\` was replaced`)),
  );
});

test.each([
  ['`.sdd` was removed', (world) => git(world, 'clean', '-fdx')],
  ['`local.inc` has appeared', (world) => world.write('local.inc', '')],
  [
    '`.env` was replaced, and',
    (world) => {
      rmSync(world.path('.env'));
      renameSync(world.path('src'), world.path('.env'));
    },
  ],
])('the agent is stopped when %s', async (cause, act) => {
  const world = repository();
  for (const path of ['.sdd/audit/log', '.env']) world.write(path, 'marker');
  git(world, 'config', 'include.path', '../local.inc');
  const shell = start(world, SHELL);
  await ask(shell, 'true');
  act(world);
  await shell.exited;
  expect(await shell.finish()).toMatchObject({
    ...(IS_SRT ? { code: 137 } : { signal: 'SIGKILL' }),
    note: [expect.stringContaining(`the agent was stopped: ${cause}`)],
  });
});

test('more secrets than bwrap can mount quickly are hidden before the agent starts', async () => {
  const world = repository();
  for (let index = 0; index < 300; index++) world.write(`apps/${index}/.env`, 'marker');
  const shell = start(world, SHELL);
  expect(await ask(shell, 'cat apps/*/.env; ls apps/*/.env | wc -l')).toBe('300\n');
  for (const line of ['mv apps/0 a', 'mv apps/99 a', 'echo >.git/config'])
    expect(await ask(shell, line)).toBeUndefined();
  expect(await shell.finish()).toMatchObject({ code: 0, note: [] });
});

test.each([
  ['a linked worktree', '../mine', ['HEAD', 'index', 'worktrees/later/HEAD', 'worktrees/later/commondir']],
  ['the main checkout', '.', ['worktrees/mine/index', 'worktrees/later/HEAD', 'worktrees/later/commondir']],
])('from %s, the other checkouts stay read-only while they are used and added', async (_, cwd, theirs) => {
  const world = repository();
  git(world, 'worktree', 'add', '../mine');
  const shell = start(world, SHELL, { cwd: world.path(cwd) });
  const open = `for name in ${theirs.join(' ')}; do ! test -w ${world.project}/.git/$name || echo $name; done`;
  expect(await ask(shell, open)).toBe('');
  git(world, 'worktree', 'add', '../later');
  git(world, 'checkout', '-b', 'next');
  await until(async () => (await ask(shell, open)) === '');

  const own = `git ${AUTHOR.join(' ')}`;
  const chores = `echo >a && ${own} stash -u && git stash pop && git add a && ${own} commit -m a && git branch b && git gc`;
  expect(await ask(shell, `(${chores} && git update-ref -d refs/heads/b) 2>&1 >/dev/null`)).toBe('');
  git(world, 'worktree', 'remove', '../later');
  expect(await shell.finish()).toMatchObject({ code: 0, note: [] });
});
