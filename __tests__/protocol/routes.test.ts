// Generated from the route table: a real agent with a valid lease tries every route against everything around it.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { ROUTES } from '../../lib/protocol/routes.ts';
import { PERMISSIONS } from '../../lib/rules/acl/types.ts';
import { HANDLERS } from '../../lib/server/handlers/index.ts';
import { addUser, apiOf, launchProbe, send } from '../support/probe.ts';
import { closeWorlds, World } from '../support/world.ts';

afterAll(closeWorlds);

const TASKS = '/fleet/project/pay/task';
let world;
let operator;
let agent;
let sibling;
let targets;

/** Whatever any route needs besides its target, so that only the gate stands between a request and its effect. */
const FIELDS = {
  title: 'changed',
  text: 'added',
  argv: ['touch', 'started'],
  env: {},
  cwd: '/',
  principal: 'user:intruder',
  permissions: ['read'],
  secret: 'DEPLOY_TOKEN',
  resource: '/fleet',
  permission: 'read',
  id: 'abcdef012345',
  hosts: ['example.com'],
  digest: '0'.repeat(64),
  event: { type: 'github_refusal', reason: 'forged' },
};

function inputFor(name, target) {
  const known = { ...FIELDS, ...target };
  const { shape } = HANDLERS[name].schema();
  const isWanted = (field) => field in known && (field !== 'task' || ROUTES[name].path.includes(':task'));
  return Object.fromEntries(
    Object.keys(shape)
      .filter(isWanted)
      .map((field) => [field, known[field]]),
  );
}

/** Each way of aiming a route, with a label. */
function aimsOf({ path, resource, permission }) {
  const aims = (field, values) => Object.entries(values).map(([label, value]) => [label, { [field]: value }]);
  if (path.includes(':task')) return aims('task', targets.tasks);
  if (path.includes(':session')) return aims('session', targets.sessions);
  if (resource !== '{resource}') return [['-', {}]];
  const paths = aims('resource', targets.resources);
  if (permission !== '{permission}') return paths;
  return paths.flatMap(([label, aim]) => PERMISSIONS.map((one) => [`${label} ${one}`, { ...aim, permission: one }]));
}

beforeAll(async () => {
  const settings = {
    machine: 'box',
    limits: { requests_per_second: 10_000 },
    secrets: { DEPLOY_TOKEN: { env: 'HELD' } },
  };
  world = new World({}, { settings });
  await world.serve([], { env: { HELD: 'made-up' } });
  operator = apiOf(world);
  agent = await launchProbe(world, ['--role', 'backend']);
  sibling = await launchProbe(world, ['--role', 'backend']);
  const child = (await agent.call('createChild', { task: agent.task, title: 'follow-up' })).body.id;
  let longer;
  do longer = (await operator.ok('createTask', { title: 'filler' })).id;
  while (!longer.startsWith(agent.task));

  const tasks = { own: agent.task, sibling: sibling.task, child, longer, absent: 't999' };
  targets = {
    tasks,
    sessions: { own: agent.session, sibling: sibling.session, absent: 'backend-00000000' },
    resources: {
      ...Object.fromEntries(Object.entries(tasks).map(([label, id]) => [label, `${TASKS}/${id}`])),
      evidence: `${TASKS}/${agent.task}/evidence`,
      tasks: TASKS,
      project: '/fleet/project/pay',
      elsewhere: `/fleet/project/other/task/${agent.task}`,
      secret: '/fleet/secret/DEPLOY_TOKEN',
      session: `/fleet/agent/${agent.session}`,
      machine: '/fleet/machine/box',
      fleet: '/fleet',
    },
  };
});

test('a lease is good for read, append and create on its own task, and for nothing else', async () => {
  const others = async () => ({
    tasks: await Promise.all(
      ['sibling', 'child', 'longer'].map((label) => operator.ok('showTask', { task: targets.tasks[label] })),
    ),
    sessions: await operator.ok('listSessions'),
    acl: await operator.ok('listAcl'),
    tokens: await operator.ok('listTokens'),
  });
  const before = await others();
  const notRefused = {};
  for (const [name, route] of Object.entries(ROUTES)) {
    for (const [label, aim] of aimsOf(route)) {
      const { status, body } = await agent.call(name, inputFor(name, aim));
      if (status !== 403 || !body.error.message.includes(route.rule === 'operator' ? 'only the operator' : ' lacks '))
        notRefused[`${name} ${label}`] = Array.isArray(body) ? body.map((item) => item.id) : status;
    }
  }

  const asked = ['own', 'evidence'].flatMap((label) =>
    ['read', 'append', 'create'].map((one) => [`authorize ${label} ${one}`, 200]),
  );
  expect(notRefused).toEqual({
    'showTask own': 200,
    'addNote own': 200,
    'addEvidence own': 200,
    'createChild own': 200,
    ...Object.fromEntries(asked),
    'listTasks -': [agent.task],
    'listSessions -': [],
    'refusedHosts -': [],
    // It has `create` there. What refuses this one is the lease stage, for want of a delegation.
    'launchChild own': 403,
  });
  expect(await others()).toEqual(before);
  expect(world.exists('started')).toBe(false);
});

test('refused requests and refused spawns are each audited up to a cap, past which the agent cannot launch', async () => {
  const caps = (type) =>
    world
      .events(type)
      .filter(({ actor, details }) => [actor, details.caller].includes(`agent:${agent.session}`))
      .map(({ details }) => details.cap_reached);
  const launch = async () => (await agent.call('launchChild', inputFor('launchChild', { task: agent.task }))).status;
  const full = [...Array(99).fill(undefined), true];
  expect(caps('acl_refusal')).toEqual(full);
  for (let count = 1; count < 100; count++) expect(await launch()).toBe(403);
  expect([await launch(), caps('lease_refusal')]).toEqual([429, full]);
});

test('a refusal reads the same whether or not the task exists', async () => {
  const refusal = async (task) => JSON.stringify(await sibling.call('showTask', { task })).replaceAll(task, 'ID');
  expect(await refusal(targets.tasks.longer)).toBe(await refusal('t999'));
});

test('each route needs its one permission, and the eight others together do not make up for it', async () => {
  const rows = Object.entries(ROUTES).filter(([, { rule, permission }]) => !rule && permission !== '{permission}');
  const target = { task: 't999', session: 'backend-00000000', dry_run: true };
  const passed = [];
  for (const permission of PERMISSIONS) {
    const only = await addUser(world, `only-${permission}`, { '/fleet': [permission] });
    const allBut = await addUser(world, `not-${permission}`, {
      '/fleet': PERMISSIONS.filter((one) => one !== permission),
    });
    for (const [name] of rows.filter(([, route]) => route.permission === permission)) {
      expect([name, (await allBut.call(name, inputFor(name, target))).status]).toEqual([name, 403]);
      if ((await only.call(name, inputFor(name, target))).status !== 403) passed.push(name);
    }
  }
  expect(passed.sort()).toEqual(rows.map(([name]) => name).sort());
});

test('--detach is refused to anyone but the operator, whatever the ACL says', async () => {
  const admin = await addUser(world, 'admin', { '/fleet': PERMISSIONS });
  expect(await admin.call('launchDetached', inputFor('launchDetached'))).toMatchObject({
    status: 403,
    body: { error: { message: expect.stringContaining('only the operator') } },
  });
});

test('no route answers without a token, or with a made-up one', async () => {
  for (const { method, path } of Object.values(ROUTES)) {
    for (const token of [undefined, 'bs_lease_0000']) {
      expect((await send(operator.socket, token, { method, url: path.replace(/:\w+/, 't1') })).status).toBe(401);
    }
  }
});

test('every handler has a row, and a request with no row is refused even to the operator', async () => {
  expect(Object.keys(HANDLERS).sort()).toEqual(Object.keys(ROUTES).sort());
  for (const [method, url] of [
    ['GET', '/'],
    ['PUT', '/v1/tasks/t1'],
    ['GET', '/v1/showTask'],
    ['GET', '/v1/tasks/t1/'],
    ['GET', '//v1/status'],
    ['GET', '/V1/status'],
  ]) {
    expect([url, (await send(operator.socket, operator.token, { method, url })).status]).toEqual([url, 403]);
  }
});

test('encoded slashes and dots in an id reach no other task', async () => {
  const [own, other] = [sibling.task, agent.task];
  const ids = [
    `${own}%2F..%2F${other}`,
    `${own}/../${other}`,
    `${own}%2Fevidence`,
    '%2e%2e',
    '..',
    '.',
    `${own}%20`,
    `${own}%00`,
    `${own}%252F`,
    '%',
    '',
  ];
  for (const id of ids)
    expect([id, (await sibling.send({ method: 'GET', url: `/v1/tasks/${id}` })).status]).toEqual([
      id,
      id.includes('/') ? 403 : 400,
    ]);

  const url = `/v1/authorize?permission=read&resource=${TASKS}/${own}`;
  for (const suffix of [`/../${other}`, `&resource=${TASKS}/${other}`])
    expect((await sibling.send({ method: 'GET', url: url + suffix })).status).toBe(400);
});

test('fields in the body cannot redirect a request, nor choose the project that is checked', async () => {
  const note = (task, fields) =>
    sibling.send({ method: 'POST', url: `/v1/tasks/${task}/notes`, body: { text: 'misplaced', ...fields } });
  expect((await note(agent.task, { task: sibling.task })).status).toBe(403);
  expect((await note(sibling.task, { task: agent.task })).body.id).toBe(sibling.task);
  expect((await note(sibling.task, { project: 'other' })).status).toBe(400);
});
