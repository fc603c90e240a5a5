import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { MockProvider, REPLY } from '../../fixtures/mock-provider.js';
import { NODE_LIBRARY_FOLDERS } from '../support/installation.ts';
import { testWith } from '../support/needs.ts';
import { BIN, closeWorlds, fixture, until, World } from '../support/world.ts';

const AGENT = ['node', fixture('sdk-agent.js')];
const ADMISSION = {
  rules: [
    { id: 'anything', effect: 'allow', adapters: ['*'] },
    { id: 'too-dear', effect: 'deny', models: ['*-max'] },
  ],
};

/** Source text for one POST. `fetch` would cost an agent more to load than Node does to start. */
const POST = `const post = (url, authorization, body, then) => require('node:http').request(url, {
  method: 'POST', agent: false,
  headers: { authorization, 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
}, (response) => response.resume().on('end', () => then(response.statusCode))).end(JSON.stringify(body));`;

/** One request to the broker. */
const CALL = `${POST}
post(process.env.OPENAI_BASE_URL + '/responses', 'Bearer ' + process.env.OPENAI_API_KEY, { model: 'small' }, (status) =>
  console.log(String(status)));`;

let mock;
beforeEach(async () => {
  mock = await MockProvider.start();
});
afterEach(() => Promise.all([closeWorlds(), mock.close()]));

/** The supervisor holds the Anthropic key, in a file, and the caller has the OpenAI key. */
function brokeredWorld(files, settings) {
  const world = new World(
    { 'bernstein.yaml': { admission: ADMISSION }, ...files },
    { env: { OPENAI_API_KEY: 'marker-openai' } },
  );
  const secrets = { ANTHROPIC_API_KEY: { file: world.write('../anthropic.key', 'marker-anthropic\n') } };
  world.settings({ upstreams: mock.upstreams, secrets, ...settings });
  return world;
}

function filesWithKeys(world) {
  return readdirSync(world.base, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== 'anthropic.key')
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => readFileSync(path).includes('marker-'));
}

test('the official SDKs work without the keys, and a forbidden model never leaves', async () => {
  const world = brokeredWorld();
  const input = 'messages small\nresponses small\nchat small\nmessages a-max\nchat b-max\nenv\n';
  const env = { OPENROUTER_API_KEY: 'marker-other', GH_TOKEN: 'plain' };
  const { code, stdout, stderr } = await world.cli(['run', '--broker', '--', ...AGENT], { input, env });
  const lines = stdout.split('\n');

  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(lines.slice(0, 3)).toEqual([REPLY, REPLY, REPLY]);
  expect(lines[3]).toMatch(/^PermissionDeniedError: .*denied by rule 'too-dear'/);
  expect(lines[4]).toMatch(/^BadRequestError: .*denied by rule 'too-dear'/);
  expect(mock.requests.map(({ key, model }) => `${key} ${model}`)).toEqual([
    'marker-anthropic small',
    'marker-openai small',
    'marker-openai small',
  ]);
  const childEnv = JSON.parse(lines[5]);
  expect(childEnv.GH_TOKEN).toBe('plain');
  expect(stdout).not.toContain('marker-');
  expect(filesWithKeys(world)).toEqual([]);

  expect(world.events('broker_refusal').map(({ details }) => [details.rule_id, details.subject.model])).toEqual([
    ['too-dear', 'a-max'],
    ['too-dear', 'b-max'],
  ]);
  expect(await world.ok(['inspect', childEnv.BERNSTEIN_SESSION_ID])).toMatch(
    /anthropic +a-max +0 +1\nanthropic +small +1 +0\nopenai +b-max +0 +1\nopenai +small +2 +0\n/,
  );
});

test("an agent outlives a restart of `serve`, with the caller's key in no file", async () => {
  const world = brokeredWorld({}, { broker: true });
  const first = await world.serve([], { env: { OPENAI_API_KEY: undefined } });
  const agent = world.start(['run', '--', ...AGENT], { input: null });
  const ask = async (line) => {
    agent.stdout = '';
    agent.child.stdin.write(`${line}\n`);
    return (await until(() => agent.stdout)).trim();
  };
  expect(await ask('chat small')).toBe(REPLY);

  first.child.kill('SIGKILL');
  await first.exited;
  world.write('bernstein.yaml', 'goal: no more admission');
  await world.serve([], { env: { OPENAI_API_KEY: undefined } });
  expect(await ask('chat small')).toBe(REPLY);
  expect(await ask('chat b-max')).toContain('too-dear');
  expect(mock.requests.map(({ key }) => key)).toEqual(['marker-openai', 'marker-openai']);
  expect(filesWithKeys(world)).toEqual([]);

  const id = (await world.ok(['run', '--detach', '--', 'printenv', 'OPENAI_API_KEY'])).trim();
  await world.ok(['wait', id]);
  const log = await until(async () => /.*warning.*/s.exec(await world.ok(['logs', id]))?.[0]);
  expect(log).toMatch(/^(?!bsp_).+\nwarning: the broker saw no request from .+\n$/);
});

test.each(['embedded', 'through `serve`'])(
  '%s, a folded name is refused and a repeated key is masked',
  async (mode) => {
    const world = brokeredWorld();
    if (mode !== 'embedded') await world.serve();
    mock.respond = (response) => response.writeHead(401).end('bad key marker-openai');
    const script = `for (const more of [{ fallbackſ: ['b-max'] }, {}]) {
    const response = await fetch(process.env.OPENAI_BASE_URL + '/responses', {
      method: 'POST',
      headers: { authorization: 'Bearer ' + process.env.OPENAI_API_KEY, 'content-type': 'application/json' },
      body: JSON.stringify({ model: 'small', ...more }),
    });
    console.log(String(response.status), await response.text());
  }`;
    const stdout = await world.ok(['run', '--broker', '--', 'node', world.write('agent.mjs', script)]);
    expect(stdout).toMatch(/^400 .*taken for `fallbacks`.*\n401 bad key \*{13}\n$/);
    expect(mock.requests).toHaveLength(1);
  },
);

test('a run that never reached the broker ends with a warning', async () => {
  const { code, stderr } = await brokeredWorld().cli(['run', '--broker', '--', 'true']);
  expect(code).toBe(0);
  expect(stderr).toMatch(/^note: the broker saw no request from default-\w+.*\n$/);
});

test('an agent that never started gets no such warning', async () => {
  const { code, stderr } = await brokeredWorld().cli(['run', '--broker', '--', 'no-such-agent']);
  expect(code).toBe(127);
  expect(stderr).not.toContain('the broker');
});

test('a sub-agent stays on the broker without asking, with a placeholder of its own', async () => {
  const world = brokeredWorld({ '.bernstein/acl.yaml': { delegation: { manager: ['qa'] } }, 'call.js': CALL });
  const script = `echo $OPENAI_API_KEY; node ${BIN} run --role qa -- sh -c 'echo $OPENAI_API_KEY; node call.js'`;
  const [parent, child, status] = (
    await world.ok(['run', '--broker', '--role', 'manager', '--', 'sh', '-c', script])
  ).split('\n');
  expect([parent, child, status]).toEqual([expect.stringMatching(/^bsp_/), expect.stringMatching(/^bsp_/), '200']);
  expect(child).not.toBe(parent);
  expect(mock.requests.map(({ key }) => key)).toEqual(['marker-openai']);
});

testWith('bwrap')('under bwrap the agent reaches the broker, and not the file with the key', async () => {
  const world = brokeredWorld({ 'call.js': CALL }, { sandbox: { readable: NODE_LIBRARY_FOLDERS } });
  const script = `node call.js; cat ${world.path('../anthropic.key')}; true`;
  expect(await world.ok(['run', '--broker', '--sandbox', 'bwrap', '--', 'sh', '-c', script])).toBe('200\n');
});

test('`--task-tools` gives claude a server at which its token can annotate its task', async () => {
  const world = new World();
  const claude = world.write(
    'bin/claude',
    `#!/usr/bin/env node
    const { url, headers } = JSON.parse(process.argv[2].replace('--mcp-config=', '')).mcpServers.bernstein;
    const authorization = headers.Authorization.replace(/\\$\\{(\\w+)\\}/, (_, name) => process.env[name]);
    const params = { name: 'task_note', arguments: { text: 'noted' } };
    ${POST}
    post(url, authorization, { jsonrpc: '2.0', id: 1, method: 'tools/call', params }, () =>
      console.log(process.env.BERNSTEIN_TASK_ID));`,
  );
  chmodSync(claude, 0o755);
  const task = await world.ok(['run', '--task-tools', '--', claude]);
  expect(await world.ok(['task', 'show', task.trim()])).toContain('noted');
});
