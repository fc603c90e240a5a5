import { afterEach, expect, test } from '@jest/globals';
import { openSupervisor } from '../../lib/index.ts';
import { closeWorlds, ROOT, World } from '../support/world.ts';

afterEach(closeWorlds);

function worldWithSecret() {
  const world = new World({ '../key': 'made-up-key' });
  world.settings({ secrets: { ANTHROPIC_API_KEY: { command: ['cat', world.path('../key')] } } });
  return world;
}

const launch = ['run', '--', 'sh', '-c', 'test "$ANTHROPIC_API_KEY" = "$0"', 'made-up-key'];

test("NODE_DEBUG=execa prints neither a source's output nor an agent's arguments", async () => {
  expect(await worldWithSecret().cli(launch, { env: { NODE_DEBUG: 'execa' } })).toMatchObject({ code: 0, stderr: '' });
});

test.each(['child_process', 'child*', 'stream'])('with NODE_DEBUG=%s nothing is started', async (NODE_DEBUG) => {
  const { code, stderr } = await worldWithSecret().cli(launch, { env: { NODE_DEBUG } });
  expect(code).toBe(125);
  expect(stderr).toContain('NODE_DEBUG');
  expect(stderr).not.toMatch(/made-up-key|6d 61 64 65 2d 75 70/);
});

test('with any number of free descriptors, a launch runs or rejects, and its host lives on', async () => {
  const world = new World();
  const host = world.write(
    '../host.mjs',
    `import { closeSync, openSync } from 'node:fs';
    import { openSupervisor } from '${ROOT}dist/bundle/index.js';
    const supervisor = await openSupervisor();
    const run = () => supervisor.run(['true'], { stdio: 'capture' }).then(({ state }) => state, ({ message }) => message);
    await run();
    const held = [];
    try { for (;;) held.push(openSync('/dev/null')); } catch {}
    for (let free = 0; free < 14; free++, closeSync(held.pop())) console.log(await run());
    await supervisor.close();`,
  );
  const { code, stdout } = await world.spawn(['sh', '-c', 'ulimit -n 128; exec node "$0"', host]).done;
  expect(stdout).toContain('cannot start a program: too many files are open');
  expect(stdout).toMatch(/exited\n$/);
  expect(code).toBe(0);
});

test('a missing working directory is not blamed on the command', async () => {
  const world = new World();
  const supervisor = await openSupervisor({ workdir: world.project, env: world.env });
  const run = supervisor.run(['true'], { cwd: world.path('gone') }).finally(() => supervisor.close());
  await expect(run).rejects.toThrow(`there is no directory \`${world.path('gone')}\``);
});
