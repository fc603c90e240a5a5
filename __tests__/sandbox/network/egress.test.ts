// Through the real command, in a network namespace that stands for the host and the world.
import { createServer as httpServer } from 'node:http';
import { createServer } from 'node:net';
import { afterAll, afterEach, beforeEach, expect } from '@jest/globals';
import { AT, INTERNET_NEEDS, Internet, shellIn } from '../../support/internet.ts';
import { testWith } from '../../support/needs.ts';
import { apiOf } from '../../support/probe.ts';
import { BIN, closeWorlds, until } from '../../support/world.ts';

const test = testWith('bwrap', 'curl', 'python3', ...INTERNET_NEEDS);
const PROFILE = '.bernstein/profile.yaml';
const get = (url) => `curl -s -m 20 -w %{http_code} -o /dev/null ${url}`;

let internet;
let arrived;
let held;

beforeEach(async () => {
  [arrived, held] = [[], new Set()];
  if (internet) return;
  internet = await Internet.open();
  const web = (request, response) => {
    arrived.push(`${request.headers.host}${request.url} ${request.headers['proxy-authorization'] ?? ''}`.trim());
    if (request.url !== '/hold') return response.end('served');
    held.add(response.on('close', () => held.delete(response)));
  };
  for (const port of [80, 8080, 3128]) await internet.listen(httpServer(web), port);
  await internet.listen(
    createServer((socket) => socket.end(String(arrived.push('tcp')))),
    7000,
  );
  (await internet.udp('0.0.0.0', 7000)).on('message', () => arrived.push('udp'));
});
afterEach(closeWorlds);
afterAll(() => internet?.close());

test('by default each way out reaches nothing, and with `mode: off` each of them works', async () => {
  const attempts = `
import socket
def attempt(act):
    try: act(); print("reached")
    except OSError: print("failed")
tcp = lambda host: lambda: socket.create_connection((host, 7000), 20).recv(1)
for host in ["unlisted.test", "${AT.public}", "127.0.0.1"]: attempt(tcp(host))
attempt(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("${AT.public}", 7000)))
attempt(lambda: socket.socket(socket.AF_UNIX).connect("\\0of-the-host"))`;
  const world = internet.world({ 'attempts.py': attempts });
  const listen = `import socket; s = socket.socket(socket.AF_UNIX); s.bind("\\0of-the-host"); s.listen(); print("up"); input()`;
  const listener = world.spawn(['python3', '-uc', listen], { input: null });
  await until(() => listener.stdout);
  const run = () => world.ok(['run', '--sandbox', 'bwrap', '--', 'python3', 'attempts.py']);

  internet.asked = [];
  expect(await run()).toBe('failed\n'.repeat(5));
  expect([arrived, internet.asked]).toEqual([[], []]);
  world.settings({ egress: { mode: 'off' } });
  expect(await run()).toBe('reached\n'.repeat(5));
  await until(() => arrived.length === 4);
  expect(internet.asked).toContain('unlisted.test');
});

test('a running agent follows `egress allow`, `revoke` and its settings, and its refusals are told and kept', async () => {
  const acl = { delegation: { backend: ['default'] } };
  const world = internet.world({ '.bernstein/acl.yaml': acl }, { settings: { egress: { allow: ['a.test'] } } });
  await world.serve();
  const agent = await shellIn(world, ['--role', 'backend', '--adapter', 'gemini']);
  const comesTo = (url, status) => until(async () => (await agent.run(get(url))) === status);
  expect(await agent.run(`${get('a.test')}; ${get('a.test:8080')}; ${get('play.googleapis.com')}`)).toBe('200403403');
  expect(await agent.run('curl -s b.test')).toContain('bernstein-supervisor egress allow b.test');
  expect(await agent.run(`node ${BIN} egress allow b.test 2>&1; node ${BIN} run -- ${get('b.test')} 2>&1`)).toMatch(
    /only the operator.*403$/s,
  );

  await world.ok(['egress', 'allow', 'c.test', '--role', 'other']);
  await world.ok(['egress', 'allow', 'B.test.', '--role', 'backend']);
  await comesTo('b.test', '200');
  expect(await agent.run(get('c.test'))).toBe('403');
  const download = agent.run('curl -s b.test/hold; echo $?');
  await until(() => held.size === 1);
  expect(await world.cli(['egress', 'revoke', 'b.test'])).toMatchObject({ code: 1 });
  await world.ok(['egress', 'revoke', 'b.test', '--role', 'backend']);
  await Promise.all([download, until(() => held.size === 0)]);
  world.settings({ egress: { allow: ['a.test', 'a.test:8080'], deny: ['c.test'] } });
  await comesTo('--noproxy "*" a.test:8080', '200');

  await agent.run("trap '' TERM; curl -so /dev/null a.test/hold &");
  await until(() => held.size === 1);
  const stopping = world.ok(['stop', agent.session]);
  await until(() => held.size === 0);
  expect(await agent.run(get('a.test'))).toBe('403');
  const [{ stderr }] = await Promise.all([agent.end(), stopping]);
  expect(stderr).toContain(
    'the sandbox refused c.test; to allow what you trust: bernstein-supervisor egress allow c.test\n',
  );

  const { egress } = await world.json(['inspect', agent.session]);
  expect(egress).toContainEqual({ host: 'a.test', port: 80, allowed: 2, refused: 0 });
  const [summary] = (await world.ok(['inspect', agent.session])).split('\n\n');
  expect(summary).toMatch(/^(refused)? +c\.test:80, 1 time$/m);
  expect(summary).toContain(`egress allow --from ${agent.session}`);
  expect(world.events('egress_refusal').map(({ details }) => `${details.host}:${details.port}`)).toEqual([
    'a.test:8080',
    'play.googleapis.com:80',
    'b.test:80',
    'c.test:80',
  ]);
  expect(world.events('egress_summary')[0].details.hosts).toHaveLength(5);
  expect(world.events('egress_changed')).toHaveLength(3);
  const { ok } = apiOf(world);
  expect((await ok('refusedHosts', {})).map(({ rule }) => rule)).toEqual(['c.test']);
  expect(await ok('metrics', {})).toContain(`{session="${agent.session}",host="a.test",port="80",outcome="allowed"} 2`);
});

test('a download outlives a restart of `serve`, and neither that nor `mode: off` opens a running sandbox', async () => {
  const world = internet.world({}, { settings: { egress: { allow: ['a.test'] } } });
  const first = await world.serve();
  const agent = await shellIn(world, []);
  await agent.run('curl -so download a.test/hold &');
  await until(() => held.size === 1);
  first.child.kill('SIGKILL');
  await first.done;
  expect(await agent.run(`${get('a.test')}; ${get('b.test')}`)).toBe('200403');

  world.settings({ egress: { mode: 'off', allow: ['a.test'] } });
  await world.serve();
  await world.ok(['egress', 'allow', 'c.test']);
  await until(async () => (await agent.run(get('c.test'))) === '200');
  expect(await agent.run(get('b.test'))).toBe('403');
  for (const response of held) response.end('whole');
  expect(await agent.run('wait; cat download')).toBe('whole');
});

test("a project's hosts, ports and mode need consent, and a run in `warn` mode gives a list", async () => {
  const world = internet.world({
    [PROFILE]: { egress: { mode: 'warn', allow: ['A.test'] }, sandbox: { ports: [3000] } },
  });
  expect(await world.cli(['run', '--', 'true'])).toMatchObject({
    code: 77,
    stderr: expect.stringContaining('host a.test, port 3000, egress warn'),
  });
  await world.ok(['trust', '--yes']);
  const agent = await shellIn(world, []);
  await agent.run(`node -e "http.createServer((_, answer) => answer.end('own')).listen(3000, 'localhost')" &`);
  await until(async () => (await world.spawn(['curl', '-s', '127.0.0.1:3000']).done).stdout === 'own');
  expect(await agent.run(`curl -s localhost:3000 a.test b.test`)).toBe('ownservedserved');
  expect((await agent.end()).stderr).toContain('the sandbox would have refused b.test;');

  expect(await world.cli(['egress', 'allow', '--from', agent.session])).toMatchObject({ code: 1, stdout: 'b.test\n' });
  expect(await world.json(['egress', 'allow', '--from', agent.session.slice(0, -2), '--yes'])).toEqual([
    { host: 'b.test', role: null },
  ]);
});

test.each([[[]], [['--allow-host', 'a.test']]])(
  "with %j, the operator's proxy gets its password and the agent does not",
  async (flags) => {
    const world = internet.world({}, { env: { http_proxy: `http://me:made-up@${AT.private}:3128` } });
    const seen = await world.ok([
      'run',
      ...flags,
      '--',
      'sh',
      '-c',
      'curl -s a.test/x; env; cat /proc/$PPID/environ; true',
    ]);
    expect(arrived).toEqual([`a.testhttp://a.test/x Basic ${btoa('me:made-up')}`]);
    expect([seen.startsWith('served'), seen.includes('made-up')]).toEqual([true, false]);
  },
);

test('if the network cannot be set up, the agent never starts', async () => {
  const world = internet.world();
  world.write('../bin/nsenter', '#!/bin/sh\necho broken >&2; exit 1');
  await world.spawn(['chmod', '+x', '../bin/nsenter']).done;
  const result = await world.cli(['run', '--sandbox', 'bwrap', '--', 'touch', 'started'], {
    env: { PATH: `${world.path('../bin')}:${world.env.PATH}` },
  });
  expect(result).toMatchObject({ code: 125, stderr: "error: cannot set up the sandbox's network: broken\n" });
  expect(world.exists('started')).toBe(false);
});
