import { once } from 'node:events';
import { connect } from 'node:net';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { addUser, apiOf, launchProbe, send } from '../support/probe.ts';
import { closeWorlds, World } from '../support/world.ts';

afterAll(closeWorlds);

let world;
let operator;
let agent;

beforeAll(async () => {
  world = new World({}, { settings: { limits: { requests_per_second: 20 } } });
  await world.serve();
  operator = apiOf(world);
  agent = await launchProbe(world);
});

/** Sends the head of a request, and leaves the connection open for its body. */
async function begin({ hub, token, task }, headers) {
  const socket = connect(new URL(hub).port, '127.0.0.1').setEncoding('utf8');
  await once(socket, 'connect');
  socket.write(
    `POST /v1/tasks/${task}/notes HTTP/1.1\r\nhost: 127.0.0.1\r\nauthorization: Bearer ${token}\r\n${headers}\r\n\r\n`,
  );
  return { socket, answer: async () => (await once(socket, 'data'))[0] };
}

test("the agents' port takes neither the operator's token nor a user's", async () => {
  const user = await addUser(world, 'ci', { '/fleet': ['read'] });
  for (const token of [operator.token, user.token]) {
    expect(await send(agent.hub, token, { url: '/v1/tasks' })).toMatchObject({
      status: 403,
      body: { error: { message: expect.stringContaining('lease tokens only') } },
    });
  }
});

test("the operator's token is not sent to a URL", async () => {
  expect(await world.cli(['ps', '--server', agent.hub])).toMatchObject({
    code: 125,
    stderr: expect.stringContaining('BERNSTEIN_SUPERVISOR_TOKEN'),
  });
});

test.each([
  { origin: 'https://page.invalid' },
  { origin: 'null' },
  { host: 'rebound.invalid' },
  { host: '127.0.0.1.rebound.invalid' },
])('a request with %j is refused despite a good token', async (headers) => {
  for (const url of [`/v1/tasks/${agent.task}`, '/mcp'])
    expect((await send(agent.hub, agent.token, { url, headers })).status).toBe(403);
});

test('a body past the limit is refused before it has been sent, with or without a length', async () => {
  const declared = await begin(agent, 'content-length: 999999999');
  expect(await declared.answer()).toMatch(/^HTTP\/1.1 413 .*limit of 524288 bytes/s);
  const chunked = await begin(agent, 'transfer-encoding: chunked');
  chunked.socket.write(`100000\r\n${'x'.repeat(0x90000)}`);
  expect(await chunked.answer()).toMatch(/^HTTP\/1.1 413 /);
  for (const { socket } of [declared, chunked]) socket.destroy();
});

test.each([
  ['{"text": "made-up-secret', 'not JSON'],
  ['[]', 'JSON object'],
  ['{}', '`text` is missing'],
  ['{"text": 7}', '`text` must be of type string'],
  ['{"text": "a\\u0000b"}', 'NUL'],
  ['{"text": "a", "author": "user:operator"}', 'unknown field `author`'],
  [JSON.stringify({ text: 'x'.repeat(65_537) }), 'limit of 65536 characters'],
])('a bad body (%#) gets its cause, and no echo', async (body, cause) => {
  const { status, body: answer } = await send(operator.socket, operator.token, {
    method: 'POST',
    url: `/v1/tasks/${agent.task}/notes`,
    body,
  });
  expect([status, answer.error.message]).toEqual([400, expect.stringContaining(cause)]);
  expect(JSON.stringify(answer)).not.toContain('made-up-secret');
});

test('a request that was begun under a lease does not land after its end', async () => {
  const slow = await launchProbe(world);
  const body = '{"text":"too late"}';
  const { socket, answer } = await begin(slow, `content-length: ${body.length}\r\nexpect: 100-continue`);
  await answer();
  await operator.ok('stopSession', { session: slow.session });
  socket.write(body);
  expect(await answer()).toMatch(/^HTTP\/1.1 401 /);
  socket.destroy();
  expect((await operator.ok('showTask', { task: slow.task })).notes).toEqual([]);
});

test('a lease past its rate is told so, and others are not held back', async () => {
  const busy = await launchProbe(world);
  const answers = await Promise.all(
    Array.from({ length: 150 }, () => send(busy.hub, busy.token, { url: '/v1/tasks' })),
  );
  expect(answers.find(({ status }) => status === 429).body.error.message).toContain('20 requests a second');
  expect((await agent.call('showTask', { task: agent.task })).status).toBe(200);
});
