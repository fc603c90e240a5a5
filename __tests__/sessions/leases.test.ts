import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { RunnerFile } from '../../lib/store/runner-file.ts';
import { addUser, apiOf, launchProbe, send } from '../support/probe.ts';
import { closeWorlds, until, World } from '../support/world.ts';

afterAll(closeWorlds);

const PAY = '/fleet/project/pay';
const CREDENTIALS = {
  enabled: true,
  known_keys: ['GH_TOKEN', 'OPENAI_API_KEY', 'AWS_SECRET_ACCESS_KEY'],
  roles: { default: [], backend: ['GH_TOKEN'], qa: [] },
};
const ACL = { roles: { developers: ['user:dev'] }, delegation: { developers: ['backend', 'qa'] } };
let world;
let operator;
let serve;

beforeAll(async () => {
  const secrets = Object.fromEntries(
    [...CREDENTIALS.known_keys, 'DEPLOY_TOKEN'].map((name) => [name, { env: 'HELD' }]),
  );
  world = new World(
    { '.bernstein/credential_policy.yaml': CREDENTIALS, '.bernstein/acl.yaml': ACL },
    { settings: { secrets } },
  );
  serve = await world.serve([], { env: { HELD: 'held-by-the-supervisor' } });
  operator = apiOf(world);
});

const reads = async ({ hub, token, task }) => (await send(hub, token, { url: `/v1/tasks/${task}` })).status;
const rightsOf = async (agent) => {
  const held = [];
  for (const permission of ['read', 'append', 'create']) {
    if ((await agent.call('authorize', { resource: `${PAY}/task/${agent.task}`, permission })).status === 200)
      held.push(permission);
  }
  return held;
};

test.each([
  ['exit', (agent) => agent.exit(), 'done'],
  ['`stop`', ({ session }) => operator.ok('stopSession', { session }), 'stopped'],
  ['`task stop`', ({ task }) => operator.ok('stopTask', { task }), 'stopped'],
  ["the runner's death", ({ handle }) => handle.child.kill('SIGKILL') && handle.exited, 'failed'],
])('a token is worthless right after %s', async (_, end, taskState) => {
  const agent = await launchProbe(world);
  expect(await reads(agent)).toBe(200);
  await end(agent);
  expect(await reads(agent)).toBe(401);
  await agent.handle.done;
  expect((await operator.ok('showTask', { task: agent.task })).state).toBe(taskState);
});

test("with a lease token set, no command falls back to the operator's", async () => {
  for (const token of ['', 'bs_lease_0000'])
    expect((await world.cli(['task', 'list'], { env: { BERNSTEIN_LEASE_TOKEN: token } })).code).toBe(77);
});

test('a stored deny, however high, withdraws that permission from a live lease until it is revoked', async () => {
  const agent = await launchProbe(world, ['--role', 'qa']);
  await world.ok(['acl', 'deny', 'role:qa', '/fleet', 'append']);
  expect(await rightsOf(agent)).toEqual(['read', 'create']);
  expect((await agent.call('addEvidence', { task: agent.task, text: 'x' })).status).toBe(403);
  await world.ok(['acl', 'revoke', 'role:qa', '/fleet']);
  expect(await rightsOf(agent)).toEqual(['read', 'append', 'create']);
  expect(world.events('acl_changed').map(({ actor, details }) => [actor, details.action])).toEqual([
    ['user:operator', 'deny'],
    ['user:operator', 'revoke'],
  ]);
});

test('an edit of acl.yaml reaches a live lease, and a broken or overreaching one leaves the last good one in force', async () => {
  const agent = await launchProbe(world, ['--role', 'qa']);
  world.write('.bernstein/acl.yaml', { ...ACL, entries: [{ principal: 'role:qa', resource: PAY, deny: ['create'] }] });
  expect(await rightsOf(agent)).toEqual(['read', 'append']);

  for (const content of [
    'entries: [',
    { entries: [{ principal: 'role:qa', resource: '/fleet/secret', allow: ['read'] }] },
  ]) {
    world.write('.bernstein/acl.yaml', content);
    expect(await rightsOf(agent)).toEqual(['read', 'append']);
    expect((await agent.call('readSecret', { secret: 'DEPLOY_TOKEN' })).status).toBe(403);
    expect((await operator.call('launch', { argv: ['true'], env: {} })).status).toBe(422);
  }
  world.write('.bernstein/acl.yaml', ACL);
});

test('`grant` holds at its path and below, and not beside or above it', async () => {
  const lead = await addUser(world, 'lead', { [PAY]: ['grant'] });
  const grants = async (resource) =>
    (await lead.call('grantAcl', { principal: 'user:guest', resource, permissions: ['read'] })).status;
  expect(await Promise.all([`${PAY}/task/t1`, `${PAY}roll`, '/fleet/secret', '/fleet'].map(grants))).toEqual([
    200, 403, 403, 403,
  ]);
  expect((await lead.call('createToken', { principal: 'user:guest' })).status).toBe(403);
});

test('read on a secret serves it, but never a storage key, nor an agent what its rule withholds', async () => {
  await operator.ok('grantAcl', { principal: 'role:backend', resource: '/fleet/secret', permissions: ['read'] });
  const agent = await launchProbe(world, ['--role', 'backend']);
  expect(await agent.cli(['secret', 'get', 'DEPLOY_TOKEN'])).toMatchObject({
    code: 0,
    stdout: 'held-by-the-supervisor\n',
  });
  const status = async (secret) => (await agent.call('readSecret', { secret })).status;
  expect([
    await status('GH_TOKEN'),
    await status('OPENAI_API_KEY'),
    await status('AWS_SECRET_ACCESS_KEY'),
    await status('HELD'),
  ]).toEqual([200, 403, 403, 404]);
  expect((await operator.call('readSecret', { secret: 'AWS_SECRET_ACCESS_KEY' })).status).toBe(403);
  expect(world.events('secret_read').map(({ resource_id }) => resource_id)).toEqual(['DEPLOY_TOKEN', 'GH_TOKEN']);
});

test('a user launches only delegated roles, under no chosen id, and is handed only secrets that they may read', async () => {
  const dev = await addUser(world, 'dev', { [PAY]: ['create'] });
  const refusal = async (fields) =>
    (await dev.call('launch', { argv: ['true'], env: {}, ...fields })).body.error.message;
  expect(await refusal({ role: 'default' })).toContain('may not launch the role `default`');
  expect(await refusal({ role: 'qa', agent_id: 'backend-001' })).toContain('only the operator may set --agent-id');
  expect(await refusal({ role: 'backend' })).toContain('lacks `read` on /fleet/secret/GH_TOKEN');
  const { id: task } = await operator.ok('createTask', { title: 'Not theirs' });
  expect((await dev.call('launchOnTask', { task, role: 'qa', argv: ['true'], env: {} })).status).toBe(403);

  await operator.ok('grantAcl', { principal: 'user:dev', resource: '/fleet/secret/GH_TOKEN', permissions: ['read'] });
  const child = await world.childEnv(['--role', 'backend'], { env: dev.env });
  expect(child.GH_TOKEN).toBe('held-by-the-supervisor');
  expect(Object.values(child)).not.toContain(dev.token);
  expect(await operator.ok('showSession', { session: child.BERNSTEIN_SESSION_ID })).toMatchObject({
    launched_by: 'user:dev',
    state: 'exited',
    exit_code: 0,
  });
});

test("a runner's token reports on its own session, and does nothing else", async () => {
  const launch = () => operator.ok('launch', { argv: ['true'], env: {} });
  const [plan, other] = [await launch(), await launch()];
  const runner = apiOf(world, plan.runner_token);
  const report = (session) =>
    runner.call('reportSession', { session, reason: 'exit', exit: { code: 0, signal: null }, next: 'nothing' });
  expect((await report(other.session_id)).status).toBe(403);
  expect((await runner.call('showTask', { task: plan.task_id })).status).toBe(403);
  expect((await runner.call('launch', { argv: ['true'], env: {} })).status).toBe(403);
  expect([(await report(plan.session_id)).status, (await report(plan.session_id)).status]).toEqual([200, 401]);
});

test("a runner's last report is heard even when its file was read first", async () => {
  const file = new RunnerFile(world.location.stateDir);
  const { session_id: session, runner_token } = await operator.ok('launch', {
    argv: ['true'],
    env: {},
    runner: file.name,
  });
  const report = { reason: 'exit', exit: { code: 3, signal: null }, next: 'nothing' };
  file.record(session, report);
  expect((await operator.ok('showSession', { session })).state).toBe('stopping');
  await apiOf(world, runner_token).ok('reportSession', { session, ...report });
  file.close({ keep: false });
  expect(await operator.ok('showSession', { session })).toMatchObject({ state: 'exited', exit_code: 3 });
});

test("a user's token ends at its expiry or revocation, and none is made for the operator, a role or an agent", async () => {
  const token = (await world.ok(['token', 'create', 'user:brief', '--expires', '1ms'])).trim();
  await until(async () => (await apiOf(world, token).call('listTasks')).status === 401);

  const ci = await addUser(world, 'ci');
  expect(await ci.call('listTasks')).toEqual({ status: 200, body: [] });
  const listing = await world.ok(['token', 'list']);
  expect([listing.includes(ci.id), listing.includes(ci.token)]).toEqual([true, false]);
  await world.ok(['token', 'revoke', ci.id]);
  expect((await ci.call('listTasks')).status).toBe(401);

  for (const principal of ['user:operator', 'role:backend', 'agent:backend-1', 'ci'])
    expect((await operator.call('createToken', { principal })).status).toBe(400);
});

test('a token that is given in place of an id reaches no answer, record or log', async () => {
  const { token, call, socket } = await addUser(world, 'slip');
  const answers = [
    await call('revokeToken', { id: token }),
    await call('showTask', { task: token }),
    await send(socket, token, { url: `/${'x'.repeat(150)}/${token}` }),
    await send(socket, token, { url: `/v1/tasks/${token}/last`, headers: { origin: 'null' } }),
  ];
  expect(answers.map(({ status }) => status)).toEqual([400, 400, 403, 403]);
  await until(() => serve.stderr.includes('/last'));
  const events = world.events('acl_refusal');
  expect(events.at(-1).resource_id).toBe('GET /v1/tasks/bs_user_***/last');
  expect(JSON.stringify([answers, events, serve.stderr])).not.toContain(token.slice(0, 24));
});
