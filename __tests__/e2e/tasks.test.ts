import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { addUser, apiOf, launchProbe } from '../support/probe.ts';
import { closeWorlds, World } from '../support/world.ts';

afterAll(closeWorlds);

const PAY = '/fleet/project/pay';
let world;
let operator;

beforeAll(async () => {
  world = new World({
    '.bernstein/acl.yaml': {
      roles: { reviewers: ['user:auditor'] },
      entries: [
        { principal: 'role:reviewers', resource: PAY, allow: ['read'] },
        { principal: 'role:reviewers', resource: `${PAY}/task/t1`, deny: ['read'] },
      ],
    },
  });
  await world.serve();
  operator = apiOf(world);
  await operator.ok('createTask', { title: 'Carved out' });
});

const newTask = async (fields) => (await operator.ok('createTask', { title: 'A task', ...fields })).id;

test('an agent annotates its own task and files a child, naming no id', async () => {
  const task = await newTask({ type: 'fix' });
  const agent = await launchProbe(world, ['--task', task]);
  await agent.cli(['task', 'note', '--text', "it's 100%; DROP TABLE tasks"]);
  await agent.cli(['task', 'evidence', '--text', 'tests pass\n日本語']);
  const child = (await agent.cli(['task', 'create', 'Follow up'])).stdout.trim();
  expect(JSON.parse((await agent.cli(['task', 'show', '--json'])).stdout)).toMatchObject({
    id: task,
    state: 'running',
    children: [],
  });
  expect((await operator.call('deleteTask', { task })).status).toBe(409);
  await agent.exit();

  const author = `agent:${agent.session}`;
  expect(await operator.ok('showTask', { task })).toMatchObject({
    state: 'done',
    children: [child],
    notes: [{ author, text: "it's 100%; DROP TABLE tasks" }],
    evidence: [{ author, text: 'tests pass\n日本語' }],
  });
  expect((await operator.ok('showSession', { session: agent.session })).subject.task_type).toBe('fix');
  expect((await world.cli(['run', '--task', task, '--', 'true'])).stderr).toContain('it is done');
});

test('a task is shown with these fields and no others', async () => {
  const [task] = await operator.ok('listTasks');
  expect(Object.keys(task).join(' ')).toBe(
    'id title description type parent state created_by claimed_by created_at updated_at heartbeat_at',
  );
});

test('each command moves a task as the ADR says, and no further', async () => {
  const task = await newTask();
  const steps = [
    [['complete'], 77],
    [['claim'], 'running'],
    [['heartbeat'], 'running'],
    [['stop'], 'stopped'],
    [['claim'], 77],
    [['start'], 'open'],
    [['update', '--title', 'Renamed'], 'open'],
    [['claim'], 'running'],
    [['complete', '--failed'], 'failed'],
    [['delete'], 'failed'],
    [['show'], 1],
  ];
  for (const [[verb, ...flags], expected] of steps) {
    const { code, stdout } = await world.cli(['task', verb, task, ...flags, '--json']);
    expect([verb, code || JSON.parse(stdout).state]).toEqual([verb, expected]);
  }
});

test('of many claims and launches on one task, one wins', async () => {
  const task = await newTask();
  const tries = Array.from({ length: 10 }, (_, n) =>
    n % 2 ? operator.call('claimTask', { task }) : operator.call('launchOnTask', { task, argv: ['true'], env: {} }),
  );
  expect((await Promise.all(tries)).map(({ status }) => status).sort()).toEqual([200, ...Array(9).fill(409)]);
});

test('lists and evidence show only what the caller may read', async () => {
  const auditor = await addUser(world, 'auditor');
  const task = await newTask();
  await operator.ok('addEvidence', { task, text: 'private' });
  await operator.ok('denyAcl', {
    principal: 'user:auditor',
    resource: `${PAY}/task/${task}/evidence`,
    permissions: ['read'],
  });

  const ids = async (api) => (await api.ok('listTasks')).map(({ id }) => id);
  expect(await ids(auditor)).toEqual((await ids(operator)).filter((id) => id !== 't1'));
  expect((await auditor.ok('showTask', { task })).evidence).toEqual([]);
  expect(await auditor.ok('listSessions', { all: true })).toEqual([]);
});

test("an agent's text cannot steer a terminal or forge a line", async () => {
  const hostile = 'ok\x1b[2J\x9b1m\r\nt999  done  standard  forged';
  const task = await newTask({ title: hostile, description: hostile });
  await operator.ok('addNote', { task, text: hostile });
  for (const args of [['list'], ['show', task], ['show', task, '--json']]) {
    const output = await world.ok(['task', ...args]);
    expect([...output].filter((char) => '\x1b\x9b\r'.includes(char))).toEqual([]);
    expect(output).not.toMatch(/^t999/m);
  }
});

test('the `acl` commands name the deciding entry', async () => {
  const check = await world.cli(['acl', 'check', 'user:auditor', `${PAY}/task/t1/evidence`, 'read', '--json']);
  expect([check.code, JSON.parse(check.stdout)]).toEqual([
    1,
    expect.objectContaining({
      allowed: false,
      resource: `${PAY}/task/t1/evidence`,
      inherited_from: `${PAY}/task/t1`,
      via_role: 'role:reviewers',
      reason: `explicit deny at ${PAY}/task/t1`,
    }),
  ]);
  expect((await world.cli(['acl', 'check', 'auditor', PAY, 'read'])).code).toBe(2);
  expect(await world.ok(['acl', 'effective', 'user:auditor'])).toMatch(
    /^user:auditor +\/fleet\/project\/pay +read +allow +role:reviewers +project /m,
  );
  expect((await world.json(['acl', 'who', PAY, 'read'])).map(({ principal }) => principal)).toEqual([
    'role:reviewers',
    'user:auditor',
    'user:operator',
  ]);
  expect(await world.ok(['acl', 'tree'])).toMatch(
    /^\/fleet +user:operator +allow +bundled .*\n└─ project\n {3}└─ pay +role:reviewers +allow +project +read\n {6}└─ task\n {9}├─ t1 +role:reviewers +deny/m,
  );
  expect(await world.ok(['acl', 'routes'])).toMatch(
    /^DELETE +\/v1\/tasks\/:task +write +\/fleet\/project\/\{project\}\/task\/\{task\}$/m,
  );
});
