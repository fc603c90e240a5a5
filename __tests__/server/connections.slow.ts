import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { connect as connectSecurely } from 'node:tls';
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { openStore } from '../../lib/store/store.ts';
import { newToken } from '../../lib/store/tokens.ts';
import { makeCertificate } from '../support/network.ts';
import { apiOf, launchProbe, send } from '../support/probe.ts';
import { closeWorlds, until, World } from '../support/world.ts';

const SPARE = 1024;
const MIB = 1024 * 1024;
const NOTE = '{"text":"still here"}';

let world;
let tls;
let status;
let agent;
let other;
const opened = [];

beforeAll(async () => {
  world = new World();
  tls = makeCertificate(world.base);
  world.settings({ listen: { port: 0, tls }, limits: { requests_per_second: 100_000 } });
  await world.serve();
  status = await apiOf(world).ok('status');
  [agent, other] = [await launchProbe(world), await launchProbe(world)];
});
afterEach(async () => {
  for (const { socket } of opened.splice(0)) socket.destroy();
  await until(() => descriptors() < 100);
});
afterAll(closeWorlds);

const descriptors = () => readdirSync(`/proc/${status.pid}/fd`).length;
const at = (url) => ({ host: '127.0.0.1', port: Number(new URL(url).port) });
const head = (line, token, length = 0) =>
  `${line} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${token}\r\ncontent-length: ${length}\r\n\r\n`;
const noteHead = ({ task, token }) => head(`POST /v1/tasks/${task}/notes`, token, NOTE.length);
const showOwn = ({ hub, token, task }) => send(hub, token, { url: `/v1/tasks/${task}` });

function open(socket, text = '') {
  const connection = { socket, heard: '' };
  socket
    .on('error', () => {})
    .on('data', (data) => {
      connection.heard += data;
    });
  socket.write(text);
  opened.push(connection);
  return connection;
}

/** One after another, so that the first is the oldest. */
async function openMany(count, address, text) {
  const connections = [];
  for (let index = 0; index < count; index++) {
    connections.push(open(connect(address), text));
    await once(connections[index].socket, 'connect');
  }
  return connections;
}

/** Sub-agents of `agent` as the store keeps them, each with its tokens. */
async function addSubAgents(prefix, count) {
  const store = await openStore({ stateDir: world.location.stateDir, project: 'pay' });
  const added = Array.from({ length: count }, (_, index) => {
    return { id: `${prefix}-0000000${index}`, task: agent.task, token: newToken('lease'), runner: newToken('runner') };
  });
  await store.transaction(async ({ sessions, tokens }) => {
    const { overdue: _, ...parent } = await sessions.get(agent.session);
    for (const { id, token, runner } of added) {
      await sessions.add({ ...parent, id, parent: parent.id, depth: 1, tether: 'parent', runner: null });
      await tokens.add(token, { kind: 'lease', principal: `agent:${id}`, session_id: id, expires_at: null });
      await tokens.add(runner, { kind: 'runner', principal: `runner:${id}`, session_id: id, expires_at: null });
    }
  });
  await store.close();
  return added;
}

test('idle connections make way, oldest first and with the reason, and a request under way is not cut', async () => {
  const busy = open(connect(at(other.hub)), noteHead(other));
  await showOwn(other);
  const idle = await openMany(SPARE + 300, at(agent.hub));
  await until(() => idle.slice(0, 300).every(({ socket }) => socket.destroyed));
  expect(idle[0].heard).toMatch(/^HTTP\/1.1 429 .*"rate_limited".*1024 connections have no request under way/s);
  expect(descriptors()).toBeLessThan(SPARE + 100);
  expect(idle.slice(300).filter(({ heard }) => heard)).toEqual([]);

  expect((await showOwn(other)).status).toBe(200);
  busy.socket.write(NOTE);
  expect(await until(() => busy.heard)).toMatch(/^HTTP\/1.1 200 /);
});

test.each([
  ['the API', () => head('POST /v1/tasks', 'made-up', 100)],
  ['the broker', () => head(`POST /broker/${agent.session}/anthropic/v1/messages`, 'made-up', 100)],
])('connections that %s has refused make way too, though their bodies never come', async (_, text) => {
  const refused = await openMany(SPARE + 300, at(agent.hub), text());
  await until(() => refused.at(-1).heard);
  expect(refused.at(-1).heard).toMatch(/^HTTP\/1.1 401 /);
  expect(descriptors()).toBeLessThan(SPARE + 100);
  expect((await showOwn(other)).status).toBe(200);
});

test('under TLS, connections that never shake hands make way, and a request under way is not cut', async () => {
  const secure = () => connectSecurely({ ...at(status.network_url), ca: readFileSync(tls.cert) });
  const ask = () => open(secure(), head(`GET /v1/tasks/${other.task}`, other.token));
  const busy = open(secure(), noteHead(other));
  await once(busy.socket, 'secureConnect');
  await once(ask().socket, 'data');
  const idle = await openMany(SPARE + 300, at(status.network_url));
  await until(() => idle.slice(0, 300).every(({ socket }) => socket.destroyed));
  expect(idle.slice(300).filter(({ socket }) => socket.destroyed)).toEqual([]);
  busy.socket.write(NOTE);
  const fresh = ask();
  for (const each of [busy, fresh]) expect(await until(() => each.heard)).toMatch(/^HTTP\/1.1 200 /);
});

test('a lease may keep 256 requests under way, and is refused the next while others are served', async () => {
  const stalled = await openMany(256, at(agent.hub), noteHead(agent));
  const { status: code, body } = await showOwn(agent);
  expect([code, body.error.message]).toEqual([429, expect.stringContaining('a lease may have 8 MiB')]);
  expect(stalled.filter(({ heard }) => heard)).toEqual([]);
  expect((await showOwn(other)).status).toBe(200);
});

test('two requests sent at once are answered in turn, and a third closes the connection', async () => {
  const asking = head(`GET /v1/tasks/${agent.task}`, agent.token);
  const two = open(connect(at(agent.hub)), head('GET /v1/tasks', 'made-up') + asking);
  await until(() => two.heard.match(/HTTP\/1.1 \d+/g)?.length === 2);
  expect(two.heard.match(/HTTP\/1.1 \d+/g)).toEqual(['HTTP/1.1 401', 'HTTP/1.1 200']);
  const three = open(connect(at(agent.hub)), noteHead(agent).concat(NOTE).repeat(3));
  await once(three.socket, 'close');
  expect((await showOwn(agent)).body.notes.length).toBeLessThan(3);
});

test("sub-agents do not multiply an agent's share without end", async () => {
  const tree = await addSubAgents('many', 9);
  const launching = ({ task, token }) => head(`POST /v1/tasks/${task}/children/sessions`, token, 4 * MIB);
  const most = ' '.repeat(3.75 * MIB);
  const sent = tree.flatMap((each) => [1, 2].map(() => open(connect(at(agent.hub)), launching(each) + most)));
  const { heard } = await until(() => sent.find(({ heard }) => heard));
  expect(heard).toMatch(/^HTTP\/1.1 429 .*an agent and its sub-agents may have 64 MiB/s);
  expect((await showOwn(other)).status).toBe(200);
});

test("a sub-agent's runner token, which its parent holds, has a rate too", async () => {
  const [{ id, runner }] = await addSubAgents('one', 1);
  const report = () => send(agent.hub, runner, { method: 'POST', url: `/v1/sessions/${id}/report`, body: { pid: 1 } });
  await until(async () => (await report()).status === 200);
  await until(async () => {
    const answers = await Promise.all(Array.from({ length: 110 }, report));
    return answers.some(({ body }) => body.error?.message === 'a runner may make 50 requests a second');
  });
});
