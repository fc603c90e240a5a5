// Two hosts, each with a state directory and a supervisor process of its own, and one real database.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from '@jest/globals';
import { leaseTerm } from '../../lib/common/session.ts';
import { testWith } from '../support/needs.ts';
import { PASSWORD, POSTGRES, Postgres } from '../support/postgres.ts';
import { addUser, apiOf, launchProbe, send } from '../support/probe.ts';
import { closeWorlds, isAlive, TRUSTED, until, World } from '../support/world.ts';

const test = testWith(POSTGRES);
const LEASE_TTL_MS = 1500;
const POLICY = {
  enabled: true,
  known_keys: ['APP_KEY', 'DB'],
  roles: { default: ['APP_KEY', 'DB'] },
  passthrough: ['APP_*', 'PG*'],
};
let postgres;
let east;
let west;

async function startHost(machine) {
  const settings = { machine, store: postgres.url(), lease_ttl: `${LEASE_TTL_MS}ms`, secrets: { DB: { env: 'HELD' } } };
  const world = new World(
    { '.bernstein/credential_policy.yaml': POLICY },
    { settings, env: { ...TRUSTED, HELD: postgres.url() } },
  );
  const host = { world, settings, server: await world.serve() };
  return Object.assign(host, apiOf(world));
}

async function kill({ server }) {
  server.child.kill('SIGKILL');
  await server.exited;
}

const stateOf = async (host, { session }) => (await host.call('showSession', { session })).body.state;

/** When the host's last heartbeat runs out. */
async function expiryOf({ world }) {
  const id = world.read(join(world.location.stateDir, 'host.id')).trim();
  const [{ nspname }] = await postgres.query("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'bernstein_pay%'");
  return Number((await postgres.query(`SELECT expires_at FROM ${nspname}.hosts WHERE id = $1`, [id]))[0].expires_at);
}

beforeAll(async () => {
  if (!POSTGRES.met) return;
  postgres = await Postgres.start();
  [east, west] = await Promise.all([startHost('east'), startHost('west')]);
});

afterAll(async () => {
  await closeWorlds();
  await postgres?.close();
});

test('two supervisors race for 200 tasks, and each is claimed once', async () => {
  const hosts = [east, west];
  const users = await Promise.all(hosts.map(({ world }, n) => addUser(world, `worker${n}`, { '/fleet': ['control'] })));
  const filed = await Promise.all(
    Array.from({ length: 200 }, (_, n) => hosts[n % 2].ok('createTask', { title: 'race' })),
  );

  const winners = {};
  const race = async ({ id }) => {
    const statuses = await Promise.all(users.map(async (user) => (await user.call('claimTask', { task: id })).status));
    expect(statuses.toSorted()).toEqual([200, 409]);
    winners[id] = `user:worker${statuses.indexOf(200)}`;
  };
  while (filed.length > 0) await Promise.all(filed.splice(0, 20).map(race));
  expect(Object.keys(winners)).toHaveLength(200);
  expect(Object.fromEntries((await west.ok('listTasks')).map((task) => [task.id, task.claimed_by]))).toEqual(winners);
});

test('a token and a grant made on one host hold on the other, until they are revoked there', async () => {
  const { token, id } = await addUser(east.world, 'roaming', { '/fleet': ['read'] });
  const onWest = apiOf(west.world, token);
  expect((await onWest.call('status')).status).toBe(200);
  await west.ok('revokeToken', { id });
  expect((await apiOf(east.world, token).call('status')).status).toBe(401);
});

test('`ps` shows every host, `stop` crosses hosts, and `logs` says where the output is', async () => {
  const session = (await east.world.ok(['run', '--detach', '--', 'sleep', '600'])).trim();
  const [{ pid, machine }] = await until(async () => {
    const listed = await west.world.json(['ps']);
    return listed[0].pid && listed;
  });
  expect(machine).toBe('east');
  expect(await west.world.cli(['logs', session])).toMatchObject({ code: 1, stderr: expect.stringContaining('`east`') });

  expect(await west.world.ok(['stop', session])).toBe(`${session} stopped\n`);
  expect(isAlive(pid)).toBe(false);
  expect(west.world.events('agent_spawned')).toEqual([]);
  expect(west.world.events('lease_ended')).toMatchObject([{ resource_id: session }]);
  await Promise.all([east, west].map(({ world }) => world.ok(['audit', 'verify'])));
});

test('the database URL reaches no agent, whatever name lets it through', async () => {
  const url = postgres.url();
  const env = {
    APP_KEY: url,
    APP_CONFIG: `{"db": "${url.replace('postgres:', 'postgresql:')}?x=1"}`,
    HTTPS_PROXY: url,
    HTTP_PROXY: url.replace('postgres:', 'http:').replace(/(?<=@[^/]*)\/.*/, ''),
    PGPASSWORD: PASSWORD,
    APP_OWN_DB: 'postgres://app:other@127.0.0.1/app',
  };
  const seen = await east.world.childEnv([], { env });
  expect(Object.keys({ ...env, DB: url }).filter((name) => name in seen)).toEqual(['APP_OWN_DB']);
  expect((await east.call('readSecret', { secret: 'DB' })).status).toBe(403);
});

test('killing a supervisor loses no acknowledged write; its leases expire, and on its return it ends their agents', async () => {
  const [agent, stopped] = await Promise.all([launchProbe(east.world), launchProbe(east.world)]);
  const acknowledged = await writeUntilFailure(east, () => kill(east));
  expect((await west.ok('listTasks')).map(({ id }) => id)).toEqual(expect.arrayContaining(acknowledged));

  await west.ok('stopSession', { session: stopped.session });
  await until(() => west.world.events('lease_ended').some(({ details }) => details.reason === 'expired'));
  await until(async () => (await stateOf(west, stopped)) === 'stopped');
  expect(await west.ok('showTask', { task: agent.task })).toMatchObject({ state: 'failed' });
  expect([agent, stopped].map(({ env }) => isAlive(env.pid))).toEqual([true, true]);

  east.server = await east.world.serve();
  await Promise.all([agent.handle.done, stopped.handle.done]);
  expect(await stateOf(west, agent)).toBe('lost');
});

test('a crash of the database loses no acknowledged write and no agent, and refuses all until it is over', async () => {
  const agent = await launchProbe(east.world);
  const acknowledged = await writeUntilFailure(west, () => postgres.crash());
  const crashedAt = Date.now();

  const unavailable = expect.stringContaining('the PostgreSQL store is unavailable');
  const run = () => east.world.cli(['run', '--', 'touch', 'started']);
  expect(await agent.call('showTask', { task: agent.task })).toMatchObject({
    status: 503,
    body: { error: { message: unavailable } },
  });
  expect(await run()).toMatchObject({ code: 125, stderr: unavailable });
  await kill(east);
  expect(await run()).toMatchObject({ code: 125, stderr: unavailable });
  east.server = await east.world.serve();
  expect(await run()).toMatchObject({ code: 125, stderr: unavailable });
  expect(east.world.exists('started')).toBe(false);

  // East is the last to find the database again, and by then its heartbeat has run out.
  east.server.child.kill('SIGSTOP');
  await until(() => Date.now() > crashedAt + leaseTerm(LEASE_TTL_MS));
  // However slow this machine is, west now waits long enough for it.
  west.world.settings({ ...west.settings, lease_ttl: '1m' });
  await postgres.resume();
  expect(await stateOf(west, agent)).toBe('running');
  east.server.child.kill('SIGCONT');

  expect((await west.ok('listTasks')).map(({ id }) => id)).toEqual(expect.arrayContaining(acknowledged));
  await until(async () => (await expiryOf(east)) > Date.now());
  expect((await agent.call('addNote', { task: agent.task, text: 'still here' })).status).toBe(200);
  expect(await run()).toMatchObject({ code: 0 });
  await agent.exit();
  await east.world.ok(['audit', 'verify']);
});

test('a run with no `serve` heartbeats for its host, and is stopped from another', async () => {
  await kill(east);
  const agent = await launchProbe(east.world);
  expect((await send(west.socket, agent.token, { url: `/v1/tasks/${agent.task}` })).status).toBe(200);
  const beat = await expiryOf(east);
  await until(async () => (await expiryOf(east)) > beat);
  await west.ok('stopSession', { session: agent.session });
  expect((await agent.handle.done).stderr).toContain('was stopped');
});

test('no log, record or state file holds the password', () => {
  for (const { world, server } of [east, west]) {
    const files = [world.location.stateDir, world.location.recordsDir]
      .flatMap((directory) => readdirSync(directory, { recursive: true, withFileTypes: true }))
      .filter((entry) => entry.isFile());
    const texts = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8'));
    expect([server.stderr, ...texts].join()).not.toContain('made-up');
    expect(files.map(({ name }) => name)).not.toContain('state.db');
  }
  expect(west.server.stderr).toContain('the PostgreSQL store is unavailable');
});

test('with SQLite, `pg` is never loaded', async () => {
  // It is bundled, and shows by asking Node for `dns`.
  const loadsPg = async (settings) => {
    const { code, stderr } = await new World({}, { settings }).cli(['ps'], { env: { NODE_DEBUG: 'module' } });
    expect(code).toBe(0);
    return /built-in module dns$/m.test(stderr);
  };
  expect([await loadsPg(undefined), await loadsPg({ store: postgres.url() })]).toEqual([false, true]);
});

/** Files tasks from four loops, with `disaster` striking in their midst. Returns the ids that were acknowledged. */
async function writeUntilFailure(host, disaster) {
  const ids = [];
  const write = async () => {
    for (;;) ids.push((await host.ok('createTask', { title: 'acknowledged' })).id);
  };
  const writers = Promise.allSettled([write(), write(), write(), write()]);
  await until(() => ids.length >= 20);
  await disaster();
  await writers;
  return ids;
}
