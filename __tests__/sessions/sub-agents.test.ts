import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { apiOf, CLI, launchProbe, send } from '../support/probe.ts';
import { closeWorlds, isAlive, TRUSTED, World } from '../support/world.ts';

afterAll(closeWorlds);

const FILES = {
  'bernstein.yaml': {
    admission: {
      rules: [
        { id: 'all', effect: 'allow', roles: ['*'] },
        { id: 'no-upgrades', effect: 'deny', task_types: ['upgrade_proposal'] },
      ],
    },
  },
  '.bernstein/acl.yaml': { delegation: { manager: ['backend', 'manager'] } },
  '.bernstein/credential_policy.yaml': {
    enabled: true,
    known_keys: ['SHARED_KEY', 'MANAGER_KEY', 'BACKEND_KEY'],
    roles: { manager: ['SHARED_KEY', 'MANAGER_KEY'], backend: ['SHARED_KEY', 'BACKEND_KEY'], qa: [] },
  },
};
const settings = {
  limits: { depth: 2, fan_out: 2 },
  secrets: { SHARED_KEY: { env: 'HELD' }, BACKEND_KEY: { env: 'HELD' } },
};
const runAs = (role) => [...CLI, 'run', '--role', role, '--'];
let world;
let operator;
let manager;

beforeAll(async () => {
  world = new World(FILES, { settings, env: TRUSTED });
  await world.serve([], { env: { HELD: 'from-the-supervisor' } });
  operator = apiOf(world);
  manager = await launchProbe(world, ['--role', 'manager'], { env: { MANAGER_KEY: 'from-the-caller' } });
});

test.each([
  [['--role', 'qa'], 'may not launch the role `qa`'],
  [['--role', 'backend', '--agent-id', 'x'], 'only the operator'],
  [['--role', 'backend', '--detach'], 'only the operator'],
  [['--role', 'backend', '--task-type', 'upgrade_proposal'], "rule 'no-upgrades'"],
])('inside an agent, `run %j` is refused', async (flags, message) => {
  expect(await manager.cli(['run', ...flags, '--', 'touch', 'started'])).toMatchObject({
    code: 77,
    stderr: expect.stringContaining(message),
  });
  expect(world.exists('started')).toBe(false);
});

test('a sub-agent works on a child task, with at most the keys that its parent holds and sent', async () => {
  const { stdout } = await manager.cli(['run', '--role', 'backend', '--', 'env'], {
    SHARED_KEY: 'sent-by-the-parent',
    BACKEND_KEY: 'not-held',
  });
  expect(stdout.match(/^\w+_KEY=.*/gm)).toEqual(['SHARED_KEY=sent-by-the-parent']);
  expect(stdout).not.toContain(manager.token);

  const task = /^BERNSTEIN_TASK_ID=(.*)/m.exec(stdout)[1];
  expect(await operator.ok('showTask', { task })).toMatchObject({ parent: manager.task, state: 'done' });
  expect((await manager.call('showTask', { task })).status).toBe(403);
});

test("a project's delegation does not hand out what the operator gave a role beyond the project", async () => {
  await operator.ok('grantAcl', { principal: 'role:backend', resource: '/fleet/machine', permissions: ['read'] });
  const readsStatus = async (caller, route, fields) => {
    const plan = await caller.ok(route, { ...fields, role: 'backend', argv: ['true'], env: {} });
    const { status } = await apiOf(world, plan.env.BERNSTEIN_LEASE_TOKEN).call('status');
    await operator.ok('reportSession', { session: plan.session_id, next: 'nothing' });
    return status;
  };
  const delegated = () => readsStatus(apiOf(world, manager.token), 'launchChild', { task: manager.task });
  expect([await readsStatus(operator, 'launch'), await delegated()]).toEqual([200, 403]);
  world.settings({ ...settings, acl: { delegation: { manager: ['backend'] } } });
  expect(await delegated()).toBe(200);
});

test('a parent cannot get a secret by launching a role that may read it', async () => {
  await operator.ok('grantAcl', { principal: 'role:backend', resource: '/fleet/secret', permissions: ['read'] });
  const result = await manager.cli(['run', '--role', 'backend', '--', ...CLI, 'secret', 'get', 'BACKEND_KEY']);
  expect(result).toMatchObject({ code: 77, stdout: '', stderr: expect.stringContaining('served no secret') });
});

test('depth and fan-out are limited, and a sub-agent cannot claim a sandbox', async () => {
  const parent = await launchProbe(world, ['--role', 'manager']);
  const launch = (token, task, fields) =>
    apiOf(world, token).call('launchChild', { task, role: 'manager', argv: ['true'], env: {}, ...fields });
  const beneath = ({ body }) => launch(body.env.BERNSTEIN_LEASE_TOKEN, body.task_id);
  expect((await launch(parent.token, parent.task, { declared_sandbox: 'docker' })).body.error.message).toContain(
    'cannot declare',
  );

  const first = await launch(parent.token, parent.task);
  expect((await beneath(await beneath(first))).body.error.message).toBe('the limit on levels of sub-agents is 2');
  expect((await launch(parent.token, parent.task)).status).toBe(200);
  expect((await launch(parent.token, parent.task)).body.error.message).toBe(
    'the limit on running sub-agents of one agent is 2',
  );

  await parent.exit();
  expect((await operator.ok('listSessions')).map(({ session_id }) => session_id)).toEqual([manager.session]);
});

test('ending a lease ends those beneath it: tokens at once, then processes', async () => {
  const leaf = await launchProbe(world, ['--role', 'manager'], { via: [...runAs('manager'), ...runAs('backend')] });
  const [, top, middle] = await operator.ok('listSessions');
  expect(await world.ok(['ps'])).toMatch(
    new RegExp(`^${top.session_id} .*\n└─ ${middle.session_id} .*\n   └─ ${leaf.session} `, 'm'),
  );

  await operator.ok('stopSession', { session: top.session_id });
  expect((await send(leaf.hub, leaf.token, { url: `/v1/tasks/${leaf.task}` })).status).toBe(401);
  await leaf.handle.done;
  expect(isAlive(leaf.env.pid)).toBe(false);
  expect(await operator.ok('showSession', { session: leaf.session })).toMatchObject({
    state: 'stopped',
    reason: 'parent',
  });
});

test('under an embedded parent a sub-agent runs too, and can be stopped alone', async () => {
  const embedded = new World(FILES, { env: TRUSTED });
  const child = await launchProbe(embedded, ['--role', 'manager'], {
    via: ['sh', '-c', '"$@"; echo "parent saw $?" >&2', 'sh', ...runAs('backend')],
  });
  await embedded.ok(['stop', child.session]);
  expect(await child.handle.done).toMatchObject({ code: 0, stderr: expect.stringContaining('parent saw 143') });
});
