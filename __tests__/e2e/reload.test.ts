import { appendFileSync, rmSync } from 'node:fs';
import { afterAll, expect, test } from '@jest/globals';
import { closeWorlds, isAlive, until, World } from '../support/world.ts';

afterAll(closeWorlds);

const PROJECT = 'bernstein.yaml';
const allowing = (id, role) => `admission:\n  rules:\n  - {id: ${id}, effect: allow, roles: [${role}]}\n`;
const touch = (world, role, marker) => world.cli(['run', '--role', role, '--', 'touch', marker]);
const logged = (server, level, words) =>
  server.stderr.split('\n').some((line) => line.includes(`"level":"${level}"`) && line.includes(words));

test.concurrent('a save judges the next spawn; a broken file refuses spawns and spares running agents', async () => {
  const world = new World({ [PROJECT]: allowing('a', 'qa') });
  await world.serve();
  const agent = world.start(['run', '--role', 'qa', '--', 'sh', '-c', 'echo up; read line; exit 7'], { input: null });
  await until(() => agent.stdout === 'up\n');

  world.write(PROJECT, allowing('b', 'backend'));
  expect((await touch(world, 'qa', 'refused')).code).toBe(77);
  world.write(PROJECT, allowing('b', 'backend').replace('roles', 'role'));
  expect(await touch(world, 'backend', 'refused')).toMatchObject({
    code: 78,
    stderr: expect.stringMatching(/unknown key `role`.*\n.*bernstein.yaml:3:28\n/),
  });
  expect(world.events('admission_refusal')).toHaveLength(2);
  world.write(PROJECT, allowing('b', 'backend'));
  expect((await touch(world, 'backend', 'mended')).code).toBe(0);

  expect([world.exists('refused'), world.exists('mended')]).toEqual([false, true]);
  agent.child.stdin.end('\n');
  expect((await agent.done).code).toBe(7);
});

test.concurrent('an emptied file refuses spawns until `reload`, and a gate that goes is logged and audited', async () => {
  const world = new World({ [PROJECT]: allowing('a', 'qa') });
  const server = await world.serve();
  const audited = (words) => world.events().some(({ details }) => JSON.stringify(details).includes(words));

  world.write(PROJECT, '');
  expect(await touch(world, 'backend', 'x')).toMatchObject({ code: 78, stderr: expect.stringContaining('half saved') });
  await world.ok(['reload']);
  expect(audited('admission block is gone')).toBe(true);
  await until(() => logged(server, 'warn', 'admission block is gone'));
  expect((await touch(world, 'backend', 'x')).code).toBe(0);

  // No spawn prompts these: first the watcher, for a file that never existed, and then a signal.
  const scopes = world.write('.sdd/config/credential_scopes.yml', 'enabled: false');
  await until(() => audited('credential scoping is off'));
  world.write(scopes, '');
  await until(async () => (await world.cli(['status'])).stdout.includes('half saved'));
  server.child.kill('SIGHUP');
  await until(async () => !(await world.cli(['status'])).stdout.includes('half saved'));
  expect((await touch(world, 'backend', 'y')).code).toBe(0);
});

test.concurrent('in a burst of saves and SIGHUPs, each spawn is judged by one whole policy', async () => {
  const world = new World();
  // The first part alone would admit the spawn, and so would no file at all.
  const denial = (version) => `  - {id: v${version}, effect: deny}\n`;
  world.write(PROJECT, allowing('part', 'qa') + denial(0));
  const server = await world.serve();

  let version = 0;
  const signals = setInterval(() => server.child.kill('SIGHUP'), 7);
  const saves = setInterval(() => {
    for (let burst = 0; burst < 10; burst++) {
      if (burst % 2) rmSync(world.path(PROJECT));
      world.write(PROJECT, allowing('part', 'qa'));
      appendFileSync(world.path(PROJECT), denial(++version));
    }
  }, 250);
  const results = [];
  try {
    for (let wave = 0; wave < 3; wave++) {
      const saved = await until(() => version);
      const spawns = await Promise.all([1, 2, 3].map(() => touch(world, 'qa', 'admitted')));
      results.push(...spawns.map((result) => ({ ...result, saved })));
    }
  } finally {
    clearInterval(signals);
    clearInterval(saves);
  }

  for (const { code, stderr, saved } of results) {
    expect([code, stderr]).toEqual([77, expect.stringContaining('denied by rule')]);
    expect(Number(/rule 'v(\d+)'/.exec(stderr)[1])).toBeGreaterThanOrEqual(saved);
  }
  expect([world.exists('admitted'), isAlive(server.pid)]).toEqual([false, true]);
});
