import { afterAll, expect, test } from '@jest/globals';
import { closeWorlds, until, World } from '../support/world.ts';

afterAll(closeWorlds);

/** Starts them all at once, each with a supervisor of its own, and waits until each runs or has been refused. */
async function race(world, roles) {
  const runs = roles.map((role) =>
    world.start(['run', '--role', role, '--', 'sh', '-c', 'echo; exec cat'], { input: null }),
  );
  await until(() => runs.every(({ stdout, child }) => stdout || child.exitCode !== null));
  const refused = await Promise.all(runs.filter(({ stdout }) => !stdout).map(({ done }) => done));
  return { running: runs.filter(({ stdout }) => stdout), refused };
}

const refusal = (key) => expect.objectContaining({ code: 77, stderr: expect.stringContaining(`limits.${key}`) });

test.concurrent('racing launches never pass the overall limit, and a killed runner frees its place', async () => {
  const world = new World({}, { settings: { limits: { agents: 2 } } });
  const { running, refused } = await race(world, ['qa', 'docs', 'backend', 'qa']);
  expect(refused).toEqual([refusal('agents'), refusal('agents')]);
  expect(world.events('lease_refusal')).toHaveLength(2);

  running[0].child.kill('SIGKILL');
  await running[0].exited;
  expect((await race(world, ['qa'])).refused).toEqual([]);
});

test.concurrent("a role's limit holds back that role alone", async () => {
  const world = new World({}, { settings: { limits: { per_role: { qa: 1 } } } });
  expect((await race(world, ['qa', 'qa', 'docs'])).refused).toEqual([refusal('per_role')]);
});
