import { renameSync } from 'node:fs';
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

  // No spawn prompts this one: the watcher sees a file that never existed.
  world.write('.sdd/config/credential_scopes.yml', 'enabled: false');
  await until(() => audited('credential scoping is off'));
});

test.concurrent('in a burst of saves and SIGHUPs, each spawn is judged by one whole policy', async () => {
  // Each version admits by a rule of its own, so an event shows which judged it. Hashes and rules must pair off.
  const world = new World({ [PROJECT]: allowing('v0', 'qa') });
  const server = await world.serve();

  let version = 0;
  const signals = setInterval(() => server.child.kill('SIGHUP'), 7);
  const saves = setInterval(() => {
    for (let burst = 0; burst < 3; burst++)
      renameSync(world.write('next', allowing(`v${++version}`, 'qa')), world.path(PROJECT));
  }, 250);
  try {
    for (let wave = 1; wave <= 3; wave++) {
      await until(() => version >= wave * 3);
      const saved = version;
      await Promise.all([1, 2, 3].map(() => world.ok(['run', '--role', 'qa', '--', 'true'])));
      const judgedBy = world
        .events('agent_spawned')
        .slice(-3)
        .map(({ details }) => Number(details.rule_id.slice(1)));
      expect(Math.min(...judgedBy)).toBeGreaterThanOrEqual(saved);
    }
  } finally {
    clearInterval(signals);
    clearInterval(saves);
  }

  const announced = new Set();
  const rules = new Map();
  for (const { event_type, details } of world.events()) {
    if (event_type === 'policy_reloaded') announced.add(details.policy_hash);
    if (event_type !== 'agent_spawned') continue;
    expect(announced).toContain(details.policy_hash);
    expect(details.rule_id).toBe(rules.get(details.policy_hash) ?? details.rule_id);
    rules.set(details.policy_hash, details.rule_id);
  }
  expect(new Set(rules.values()).size).toBe(rules.size);
  expect(isAlive(server.pid)).toBe(true);
});
