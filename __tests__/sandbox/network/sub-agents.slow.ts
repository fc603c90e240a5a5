// A sub-agent shares its parent's network, and never reaches more there than its own role may.
import { createServer } from 'node:http';
import { afterAll, afterEach, beforeEach, expect } from '@jest/globals';
import { INTERNET_NEEDS, Internet, shellIn } from '../../support/internet.ts';
import { testWith } from '../../support/needs.ts';
import { BIN, closeWorlds, until } from '../../support/world.ts';

const test = testWith('bwrap', 'curl', ...INTERNET_NEEDS);
const ACL = { '.bernstein/acl.yaml': { delegation: { manager: ['manager', 'qa', 'backend'], backend: ['qa'] } } };
const sub = (role, command) => `node ${BIN} run --role ${role} -- ${command}`;
const get = (host) => `curl -s -m 20 -w %{http_code} -o /dev/null ${host}`;
const settings = (manager, qa, backend = {}) => ({
  sandbox: { backend: 'bwrap' },
  roles: { manager: { egress: manager }, ...(qa && { qa: { egress: qa } }), backend: { egress: backend } },
});

let internet;
beforeEach(async () => {
  if (internet) return;
  internet = await Internet.open();
  await internet.listen(
    createServer((_, response) => response.end()),
    80,
  );
});
afterEach(closeWorlds);
afterAll(() => internet?.close());

test.each([
  ['allows `a.test`', { allow: ['a.test'] }, undefined],
  ['does not deny `a.test`', { allow: ['**'] }, { allow: ['**'], deny: ['A.test'] }],
  ['has the mode `warn`', { mode: 'warn' }, undefined],
  ['has the mode `off`', { mode: 'off' }, undefined],
])("a narrower role is refused where its parent's %s", async (why, manager, qa) => {
  const agent = await shellIn(internet.world(ACL, { settings: settings(manager, qa) }), ['--role', 'manager']);
  expect(await agent.run(sub('manager', get('a.test')))).toBe('200');
  const said = await agent.run(`${sub('qa', get('a.test'))} 2>&1; echo $?`);
  expect(said).toMatch(new RegExp(`^error: the role .qa. has narrower egress.*${why}\n.*\n77\n$`));
});

test("a wider role gets the sandbox's rules, and by those its own sub-agent is judged", async () => {
  const [few, more] = [{ allow: ['a.test'] }, { allow: ['a.test', 'b.test'] }];
  const world = internet.world(ACL, { settings: settings(few, few, more) });
  const agent = await shellIn(world, ['--role', 'manager']);
  expect(await agent.run(sub('backend', get('a.test -o /dev/null b.test')))).toBe('200403');
  expect(await agent.run(sub('backend', sub('qa', get('a.test'))))).toBe('200');
  await world.ok(['egress', 'allow', 'b.test', '--role', 'manager']);
  expect(await agent.run(`${sub('backend', sub('qa', 'true'))} 2>&1`)).toContain('`manager` allows `b.test`');
});

test('while a sub-agent runs, no change gives the sandbox more than its role has', async () => {
  const both = { allow: ['a.test'] };
  const world = internet.world(ACL, { settings: settings(both, both, both) });
  const agent = await shellIn(world, ['--role', 'manager']);
  const comesTo = (host, status) => until(async () => (await agent.run(get(host))) === status);
  await agent.run(`mkfifo end; ${sub('backend', sub('qa', "sh -c 'touch up; cat end'"))} &`);
  await until(() => world.exists('up'));
  expect(await agent.run(get('a.test'))).toBe('200');

  await world.ok(['egress', 'allow', 'b.test', '--role', 'manager']);
  await world.ok(['egress', 'allow', 'c.test']);
  await comesTo('c.test', '200');
  expect(await agent.run(get('b.test'))).toBe('403');
  world.settings(settings(both, { ...both, deny: ['a.test'] }, both));
  await comesTo('a.test', '403');

  await agent.run(': >end; wait');
  for (const host of ['a.test', 'b.test']) await comesTo(host, '200');
});
