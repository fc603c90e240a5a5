import { once } from 'node:events';
import { connect } from 'node:net';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { openStore } from '../../lib/store/store.ts';
import { addUser, apiOf, launchProbe, send } from '../support/probe.ts';
import { closeWorlds, until, World } from '../support/world.ts';

const NOTES = 200;
const PAST = 1100;
const TASKS = '/fleet/project/pay/task';
const textOf = (index) => `${index} `.padEnd(65_536, 'x');
const pastId = (index) => `past-${index.toString(16).padStart(8, '0')}`;
const numbers = (length) => Array.from({ length }, (_, index) => index);
const refusalOf = (host) => ({ host, port: 443, allowed: 0, refused: 1, reason: 'unlisted' });
const TOKENS = { input_tokens: 1, output_tokens: 1, cache_read_tokens: 0, cache_write_tokens: 0 };
const CHARGE = { ...TOKENS, provider: 'anthropic', model: 'm', usd: 1, requests: 1, estimated_requests: 0 };

let world;
let operator;
let agent;

beforeAll(async () => {
  world = new World({}, { settings: { limits: { requests_per_second: 100_000 } } });
  await world.serve();
  operator = apiOf(world);
  agent = await launchProbe(world);
  const store = await openStore({ stateDir: world.location.stateDir, project: 'pay' });
  await store.transaction(async ({ sessions, tasks }) => {
    const { overdue: _, ...live } = await sessions.get(agent.session);
    for (const index of numbers(PAST)) {
      await sessions.add({ ...live, id: pastId(index), state: 'exited', started_at: index >> 2, ended_at: Date.now() });
      const description = index === 5 ? textOf(5) : '';
      await tasks.add({ title: `${index}`, description, type: 'standard', parent: null, created_by: 'user:operator' });
    }
    for (const index of numbers(NOTES)) {
      const kind = index % 10 === 9 ? 'evidence' : 'note';
      await tasks.annotate(agent.task, { kind, text: textOf(index), author: 'user:a', created_at: 0 });
    }
  });
  await store.close();
});
afterAll(closeWorlds);

const asAgent = (call) => send(agent.hub, agent.token, call);
const showOwn = (query = '') => asAgent({ url: `/v1/tasks/${agent.task}${query}` });

/** Takes no more than the start of the answer. */
async function unread(address, token) {
  const socket = connect(address).on('error', () => {});
  const head = `GET /v1/tasks/${agent.task} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${token}\r\n\r\n`;
  socket.write(head);
  await once(socket, 'readable');
  return { socket, status: Number(String(socket.read(12)).split(' ')[1]) };
}

test('pages of sessions join up to the whole listing, in either order, as `ps` prints it', async () => {
  const whole = await operator.ok('listSessions', { all: true });
  expect(whole.map(({ session_id }) => session_id)).toEqual([...numbers(PAST).map(pastId), agent.session]);
  expect(await world.json(['ps', '--all'])).toEqual(whole);
  const { started_at, session_id } = whole[501];
  const page = (order) =>
    operator.ok('listSessions', { all: true, order, limit: 250, after: `${started_at},${session_id}` });
  expect([await page('oldest'), await page('newest')]).toEqual([
    whole.slice(502, 752),
    whole.slice(251, 501).reverse(),
  ]);
  for (const bad of [{ limit: 0 }, { limit: 'x' }, { after: session_id }])
    expect((await operator.call('listSessions', bad)).status).toBe(400);
});

test('a listing holds what the ACL allows, and a page is full all the same', async () => {
  const all = await operator.ok('listTasks');
  expect([all.length, all[6].description]).toEqual([PAST + 1, textOf(5)]);
  const few = await addUser(world, 'few', { [`${TASKS}/t900`]: ['read'], [`/fleet/agent/${pastId(7)}`]: ['read'] });
  const most = await addUser(world, 'most', { [TASKS]: ['read'] });
  await operator.ok('denyAcl', { principal: 'user:most', resource: `${TASKS}/t3`, permissions: ['read'] });
  const ids = async (user, input) => (await user.ok('listTasks', input)).map(({ id }) => id);
  expect([await ids(few, { limit: 1 }), await ids(most, { after: 't1', limit: 2 })]).toEqual([['t900'], ['t2', 't4']]);
  expect(await few.ok('listSessions', { all: true, prefix: 'past' })).toMatchObject([{ session_id: pastId(7) }]);
  expect(await most.ok('listSessions', { all: true })).toEqual([]);
});

test('pages of every other listing join up to the whole, and its query shows a caller only its own refusals', async () => {
  const store = await openStore({ stateDir: world.location.stateDir, project: 'pay' });
  await store.transaction(async ({ egress, spending, trust }) => {
    for (const index of numbers(5)) {
      const [id, host] = [pastId(PAST - 1 - index), `h${index}.example.com`];
      await egress.allow({ host: `allowed.${host}`, role: null });
      await egress.count(index === 0 ? agent.session : id, refusalOf(host));
      await trust.grant([{ kind: 'host', value: host }]);
      await spending.add({ id, role: 'qa', task_id: null, payer: { line: [id], roles: ['qa'] } }, CHARGE);
    }
    await egress.count(agent.session, refusalOf('other.example.com'));
    await egress.count(agent.session, refusalOf('third.example.com'));
  });
  await store.close();
  for (const name of 'abc') await addUser(world, name, { '/fleet/secret/X': ['read'] });

  for (const [name, input] of Object.entries({
    listAcl: {},
    effectiveAcl: { principal: 'user:a' },
    whoAcl: { resource: '/fleet/secret/X', permission: 'read' },
    listTokens: {},
    listHosts: {},
    refusedHosts: {},
    listTrust: {},
    usage: { by: 'session' },
  })) {
    const whole = await operator.ok(name, input);
    const pages = [{ limit: 1 }, { offset: 1, limit: 1 }, { offset: 2 }, { offset: whole.length, limit: 9 }];
    expect([name, whole.length > 2]).toEqual([name, true]);
    expect(await Promise.all(pages.map((page) => operator.ok(name, { ...input, ...page })))).toEqual([
      [whole[0]],
      [whole[1]],
      whole.slice(2),
      [],
    ]);
    for (const bad of [{ limit: 0 }, { offset: -1 }])
      expect((await operator.call(name, { ...input, ...bad })).status).toBe(400);
  }
  const none = await addUser(world, 'none');
  const one = await addUser(world, 'one', { [`/fleet/agent/${agent.session}`]: ['read'] });
  expect(await none.ok('refusedHosts')).toEqual([]);
  expect((await one.ok('refusedHosts')).map(({ rule }) => rule)).toEqual(
    ['h0', 'other', 'third'].map((name) => `${name}.example.com`),
  );
});

test("a task's notes come whole to a caller who asks for no pages, and else in pages of bounded size", async () => {
  const whole = await world.json(['task', 'show', agent.task]);
  expect([whole.notes.length, whole.evidence.length, 'next' in whole]).toEqual([NOTES * 0.9, NOTES * 0.1, false]);
  const seen = [];
  for (let after = 0; after !== null; ) {
    const { notes, evidence, next } = (await showOwn(`?limit=1000&after=${after}`)).body;
    expect(notes.length + evidence.length).toBe(4);
    seen.push(...[...notes, ...evidence].map(({ text }) => Number.parseInt(text, 10)));
    after = next;
  }
  expect(seen.sort((a, b) => a - b)).toEqual(numbers(NOTES));
});

test('answers that a lease does not read count against it alone, until their connections close', async () => {
  const port = { host: '127.0.0.1', port: new URL(agent.hub).port };
  const first = await Promise.all([1, 2, 3].map(() => unread(port, agent.token)));
  expect([...first, await showOwn()].map(({ status }) => status)).toEqual([200, 200, 200, 429]);
  expect((await operator.ok('showTask', { task: agent.task, limit: 1 })).next).toBe(1);
  for (const { socket } of first) socket.destroy();
  await until(async () => (await showOwn('?limit=2')).status === 200);
  const again = await Promise.all([1, 2, 3].map(() => unread(port, agent.token)));
  for (const { socket } of again) socket.destroy();
  expect(again.map(({ status }) => status)).toEqual([200, 200, 200]);
});

test('a long answer breaks off when its token is revoked', async () => {
  const reader = await addUser(world, 'reader', { [TASKS]: ['read'] });
  const { socket, status } = await unread({ path: operator.socket }, reader.token);
  await operator.ok('revokeToken', { id: reader.id });
  await once(socket.resume(), 'close');
  expect([status, socket.bytesRead < (NOTES * 65_536) / 2]).toEqual([200, true]);
});

test("an agent's body is refused for its number of values, and not for what its text holds", async () => {
  const post = (path, body) => asAgent({ method: 'POST', url: `/v1/tasks/${agent.task}/${path}`, body });
  expect((await post('children/sessions', { argv: Array(6000).fill(0) })).status).toBe(413);
  expect((await post('children', { title: 'x\\', description: '",[{'.repeat(6000) })).status).toBe(200);
  const large = () => post('children/sessions', { unknown: 'x'.repeat(3_000_000) });
  await until(async () => (await Promise.all([large(), large(), large()])).some(({ status }) => status === 429));
  await until(async () => (await large()).status === 400);
});

const judge = async (argv) => {
  const url = `/v1/tasks/${agent.task}/children/sessions`;
  return JSON.stringify(await asAgent({ method: 'POST', url, body: { argv, env: {}, dry_run: true } }));
};
const judgeInTime = (argv) => until(() => judge(argv).then((answer) => !answer.includes('rate_limited') && answer));
const PROMPT = 'Fix the test in src/a.ts, and then (with care) run it again. '.repeat(2000);

test.each([
  ['commands', ['sh', '-c', 'a;'.repeat(120_000)]],
  ['wrappers', ['sh', '-c', `${'env '.repeat(30)}${'a '.repeat(120_000)}`]],
  ['flags in one word', ['claude', `-${'c'.repeat(2_000_000)}`]],
  ['models', ['claude', '--fallback-model', numbers(300_000).join(',')]],
])("a sub-agent's command of very many %s is cut off", async (_, argv) => {
  expect(await judgeInTime(argv)).toContain('may take 60 ms to read');
});

test.each([
  ['an argument', ['claude', '-p', PROMPT]],
  ['quoted in a script', ['sh', '-c', `cd src && claude -p '${PROMPT}'`]],
  ["a script's parameter", ['sh', '-c', 'claude -p "$1"', 'sh', PROMPT]],
])("a sub-agent's long prompt is read as %s", async (_, argv) => {
  expect(await judgeInTime(argv)).toContain('"adapter":"claude"');
});

test("the time that a large policy takes is not held against a sub-agent's command", async () => {
  const denies = numbers(9000).map((index) => ({
    id: `r${index}`,
    effect: 'deny',
    models: [`m${index}-${'x'.repeat(40)}*`],
  }));
  const large = new World({
    'bernstein.yaml': { admission: { rules: [...denies, { id: 'all', effect: 'allow', adapters: ['*'] }] } },
    '.bernstein/profile.yaml': {
      egress: { mode: 'off', deny: numbers(10_000).map((index) => `h${index}.example.com`) },
    },
    '.bernstein/acl.yaml': { delegation: { default: ['qa'] } },
  });
  const { hub, token, task } = await launchProbe(large);
  const body = { argv: ['claude', '--model', 'a', '--fallback-model', 'b'], role: 'qa', env: {}, dry_run: true };
  const answer = await send(hub, token, { method: 'POST', url: `/v1/tasks/${task}/children/sessions`, body });
  expect(JSON.stringify(answer)).toContain("admitted by rule 'all'");
});

test("an agent's scripts cannot keep the supervisor reading them", async () => {
  const many = () => Promise.all(numbers(10).map(() => judge(['sh', '-c', 'a;'.repeat(120_000)])));
  await until(async () => (await many()).some((answer) => answer.includes('200 ms a second to judge')));
});

test('a batch of MCP calls is answered whole, and is refused from the first call that is past a limit', async () => {
  const read = { jsonrpc: '2.0', method: 'tools/call', params: { name: 'task_read', arguments: {} } };
  const batch = async (length) => {
    const response = await fetch(`${agent.hub}/mcp`, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${agent.token}`,
        accept: 'application/json, text/event-stream',
        'content-type': 'application/json',
      },
      body: JSON.stringify(numbers(length).map((id) => ({ ...read, id }))),
    });
    const answer = await response.json();
    return response.ok ? answer.map(({ result }) => (result.isError ? 'x' : '.')).join('') : `${response.status}`;
  };
  await until(async () => (await batch(8)) === '........');
  expect(await batch(17)).toBe('413');
  // Each page has 256 KiB and counts twice, so the lease's 8 MiB do not hold them all.
  expect(await batch(16)).toMatch(/^\.+x+$/);
});
