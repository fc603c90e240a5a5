// One contract for both stores, and then what only a database across a network can do wrong.
import { mkdtempSync, rmSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { inspect } from 'node:util';
import { afterAll, beforeAll, describe, expect } from '@jest/globals';
import { gather } from '../../lib/server/answer.ts';
import { openStore } from '../../lib/store/store.ts';
import { testWith } from '../support/needs.ts';
import { freePort, relayTo } from '../support/network.ts';
import { PASSWORD, POSTGRES, Postgres } from '../support/postgres.ts';
import { until } from '../support/world.ts';

const root = mkdtempSync('/tmp/bs-store-');
const opened = [];
let postgres;

beforeAll(async () => {
  if (!POSTGRES.met) return;
  // A default that an administrator may well choose, and under which a careless lock would not be enough.
  postgres = await Postgres.start({ fsync: 'off', default_transaction_isolation: 'repeatable read' });
});

afterAll(async () => {
  await Promise.all(opened.map((store) => store.close()));
  await postgres?.close();
  rmSync(root, { recursive: true });
});

async function open(options) {
  const store = await openStore(options);
  opened.push(store);
  return store;
}

function newProject(url) {
  const stateDir = mkdtempSync(`${root}/`);
  return { stateDir, project: stateDir.slice(-6), url };
}

const TASK = { title: 'a task', description: '', type: 'standard', parent: null, created_by: 'user:operator' };
const addTask = (store, fields) => store.transaction(({ tasks }) => tasks.add({ ...TASK, ...fields }));

function session(id, fields) {
  const absent = ['parent', 'task_id', 'runner', 'pid', 'restart_of', 'restarted_as', 'ended_at', 'reason'];
  return {
    ...Object.fromEntries([...absent, 'exit_code', 'signal', 'subject', 'broker'].map((name) => [name, null])),
    ...{ id, host: 'here', machine: 'box', role: 'qa', agent_id: id, launched_by: 'user:operator', depth: 0 },
    ...{ state: 'running', tether: 'renewal', detached: false, started_at: 1_800_000_000_000, keys: [] },
    ...fields,
  };
}

function addSessions(store, ...added) {
  return store.transaction(async ({ sessions }) => {
    for (const one of added) await sessions.add(one);
  });
}

const ids = (rows) => rows.map(({ id }) => id).sort();

describe.each([
  ['SQLite', testWith(), () => newProject()],
  ['PostgreSQL', testWith(POSTGRES), () => newProject(postgres.url())],
])('%s', (_name, test, project) => {
  test('text and numbers come back as they went in, also after a reopening', async () => {
    const options = project();
    const first = await openStore(options);
    const task = await addTask(first, { title: "it's $1? \\ \n 任务 😀'); DROP TABLE tasks; --" });
    const added = session('qa-1', { detached: true, pid: 7, keys: ['A'], subject: { role: 'qa' } });
    await addSessions(first, added);
    await first.close();

    const second = await open(options);
    expect(second.host).toBe(first.host);
    expect(await gather(second.tasks.list())).toEqual([task]);
    const query = {
      prefix: 'qa',
      among: { byDefault: false, exceptions: ['qa-1'] },
      after: { started_at: 0, id: 'a' },
    };
    expect(await gather(second.sessions.list(query))).toMatchObject([{ id: 'qa-1' }]);
    expect(await second.sessions.get('qa-1')).toEqual({
      ...added,
      name: null,
      workdir: null,
      payer: null,
      branch: null,
      egress: null,
      github: null,
      overdue: false,
    });
    expect([...(await second.sessions.countByRole())]).toEqual([['qa', 1]]);
  });

  test("recent refusals are those of this host's running sessions, and of the last 200 to end", async () => {
    const store = await open(project());
    const finished = Array.from({ length: 201 }, (_, n) => session(`done-${n}`, { started_at: n, ended_at: 10 + n }));
    const added = [session('live', { name: 'refunds' }), session('away', { host: 'there' }), ...finished];
    await addSessions(store, ...added);
    const refusal = { host: 'a.example.com', port: 443, allowed: 0, refused: 2, reason: 'unlisted' };
    await store.transaction(async ({ egress }) => {
      for (const id of ['live', 'away', 'done-0', 'done-1', 'done-200']) await egress.count(id, refusal);
      await egress.count('live', { host: 'b.example.com', port: 443, allowed: 1, refused: 0 });
    });
    const since = async (time, among) =>
      (await store.egress.refusedSessions(time, 'here', among)).map(({ session_id }) => session_id);
    expect(await since(0)).toEqual(['live', 'done-200', 'done-1']);
    expect(await since(0, { byDefault: false, exceptions: ['done-1', 'away'] })).toEqual(['done-1']);
    expect(await store.egress.refusedSessions(999, 'here')).toEqual([
      { session_id: 'live', name: 'refunds', role: 'qa', subject: null },
    ]);
  });

  test('several that open a new store at once migrate it once, and their transactions are serial', async () => {
    const options = project();
    const stores = await Promise.all([1, 2, 3, 4].map(() => open(options)));
    const tasks = await Promise.all(stores.flatMap((store) => Array.from({ length: 10 }, () => addTask(store))));
    expect(tasks.map(({ number }) => number).sort((a, b) => a - b)).toEqual(
      Array.from({ length: 40 }, (_, n) => n + 1),
    );
  });

  test('a transaction that throws leaves nothing, and nobody sees one before it commits', async () => {
    const options = project();
    const [store, other] = [await open(options), await open(options)];
    await other.ready();
    const failing = store.transaction(async ({ tasks }) => {
      await tasks.add(TASK);
      throw new Error(`the other saw ${(await gather(other.tasks.list())).length}`);
    });
    await expect(failing).rejects.toThrow('the other saw 0');
    expect(await addTask(store)).toMatchObject({ id: 't1' });
  });

  test('a statement that fails takes its own transaction with it, and no other', async () => {
    const store = await open(project());
    const results = await Promise.allSettled([addSessions(store, session('qa-1'), session('qa-1')), addTask(store)]);
    expect(results.map(({ status }) => status)).toEqual(['rejected', 'fulfilled']);
    expect(await gather(store.sessions.list())).toEqual([]);
  });

  test("a lone write that meets another's transaction spoils no later one", async () => {
    const options = project();
    const [store, other] = [await open(options), await open(options)];
    await store.ready();
    let written;
    await other.transaction(async () => {
      written = store.heads('/records').write('head');
      await nextTurn();
    });
    await written;
    expect(await addTask(store)).toMatchObject({ id: 't1' });
  });

  test('projects are apart', async () => {
    const [one, other] = [
      await open({ ...project(), project: 'Pay.é' }),
      await open({ ...project(), project: 'pay-è' }),
    ];
    await addTask(one);
    expect(await gather(other.tasks.list())).toEqual([]);
  });

  test("a session is overdue by its own renewal, or by its host's if its runner holds a lock", async () => {
    const store = await open(project());
    const locked = (id, host) => session(id, { tether: 'lock', host });
    await addSessions(
      store,
      session('late'),
      session('renewed', { host: 'gone' }),
      session('ended', { state: 'lost', ended_at: 1 }),
    );
    await addSessions(
      store,
      locked('of-gone', 'gone'),
      locked('of-here', 'here'),
      session('sub', { tether: 'parent' }),
    );
    await store.hosts.expireIn('gone', -1000);
    await store.hosts.expireIn('here', 60_000);
    for (const id of ['late', 'renewed', 'ended', 'sub']) await store.sessions.expireIn(id, -1000);

    const renewals = ['renewed', 'sub', 'ended', 'absent'].map((id) => store.sessions.renew(id, 60_000));
    expect(await Promise.all(renewals)).toEqual([true, true, false, false]);
    expect(ids(await store.sessions.overdue())).toEqual(['late', 'of-gone']);
    expect(ids(await store.sessions.watchedBy('gone'))).toEqual(['of-gone', 'renewed']);
  });

  test('a host prunes its own old sessions and those of hosts long gone', async () => {
    const store = await open(project());
    const old = (host) => session(host, { host, ended_at: 1 });
    await addSessions(store, old('here'), old('there'), old('gone'), session('new', { ended_at: Date.now() }));
    await Promise.all([store.hosts.expireIn('here', 0), store.hosts.expireIn('there', 0)]);
    await store.hosts.expireIn('gone', -120_000);
    expect(ids(await store.sessions.endedBefore(Date.now() - 60_000, 'here', 10))).toEqual(['gone', 'here']);
  });

  test('a token is found until it expires or is spent', async () => {
    const store = await open(project());
    const fields = { kind: 'launch', principal: 'launch:qa-1', session_id: 'qa-1' };
    await store.transaction(async ({ tokens }) => {
      await tokens.add('live', { ...fields, expires_at: Date.now() + 60_000 });
      await tokens.add('old', { ...fields, session_id: 'qa-2', expires_at: Date.now() - 60_000 });
    });
    expect([await store.tokens.find('live'), await store.tokens.find('old')]).toEqual([
      expect.objectContaining(fields),
      undefined,
    ]);
    const spend = () => store.transaction(({ tokens }) => tokens.spendLaunch('qa-1'));
    expect(await Promise.all([spend(), spend()])).toEqual([true, false]);
    expect(await store.tokens.find('live')).toBeUndefined();
  });

  test('ACL entries, notes, usage and audit heads are kept', async () => {
    const store = await open(project());
    const change = { principal: 'user:a', resource: '/fleet', permissions: ['read'] };
    const usage = { provider: 'openai', model: 'm', requests: 2, refusals: 1 };
    const note = { kind: 'note', text: 'x', author: 'user:a', created_at: 5 };
    await store.transaction(async ({ acl, tasks, brokerUsage }) => {
      await acl.add('allow', { ...change, permissions: ['read', 'read', 'stop'] });
      await acl.remove(change);
      await tasks.annotate('t1', note);
      await brokerUsage.add('qa-1', usage);
      await brokerUsage.add('qa-1', usage);
      await brokerUsage.add('qa-2', { ...usage, model: 'an agent chose this\0' });
    });
    for (const head of ['first', 'second']) await store.heads('/records').write(head);

    expect(await store.acl.entries()).toEqual([{ principal: 'user:a', resource: '/fleet', allow: ['stop'], deny: [] }]);
    expect(await store.acl.version()).toBe(2);
    await addTask(store);
    const listed = (byDefault) => gather(store.tasks.list({ among: { byDefault, exceptions: ['t1'] }, state: 'open' }));
    expect([await listed(false), await listed(true)].map((tasks) => tasks.some(({ id }) => id === 't1'))).toEqual([
      true,
      false,
    ]);
    expect(await store.tasks.annotationSizes('t1', 0)).toMatchObject([
      { number: 1, bytes: Buffer.byteLength(note.text) },
    ]);
    expect(await gather(store.tasks.annotations('t1', note.kind, { after: 0, through: 9 }))).toEqual([
      { ...note, number: 1 },
    ]);
    expect(await store.brokerUsage.of('qa-1')).toEqual([{ ...usage, requests: 4, refusals: 2 }]);
    expect([await store.heads('/records').read(), await store.heads('/other').read()]).toEqual(['second', undefined]);
  });
});

describe('PostgreSQL across a network', () => {
  const test = testWith(POSTGRES);

  test("hosts keep their audit heads apart, and hear each other's notifications", async () => {
    const options = newProject(postgres.url());
    const [one, other] = [await open(options), await open({ ...newProject(postgres.url()), project: options.project })];
    await one.heads('/records').write('mine');
    expect(await other.heads('/records').read()).toBeUndefined();

    const heard = [];
    const listen = () => other.sharing.listen((payload) => heard.push(payload));
    await listen();
    await postgres.query("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE query LIKE 'LISTEN%'");
    await expect(listen()).rejects.toThrow('unavailable');
    await listen();
    await one.sharing.notify('qa-1');
    await until(() => heard.length > 0);
    expect(heard).toEqual(['qa-1']);
  });

  test('a host that hangs inside a transaction loses the lock, fails all it had queued, and then recovers', async () => {
    const relay = await relayTo(postgres.port);
    const options = newProject(postgres.url());
    const [hanging, other] = [await open({ ...options, url: postgres.url(relay) }), await open(options)];
    let overtaking;
    const stuck = hanging.transaction(async ({ tasks }) => {
      await tasks.add({ ...TASK, title: 'lost' });
      relay.freeze();
      overtaking = addTask(other, { title: 'kept' });
    });
    const results = await Promise.allSettled([stuck, ...Array.from({ length: 50 }, () => addTask(hanging))]);
    expect(new Set(results.map(({ reason }) => reason?.code))).toEqual(new Set(['unavailable']));
    await overtaking;

    relay.mend();
    expect(await gather(hanging.tasks.list())).toMatchObject([{ id: 't1', title: 'kept' }]);
  });

  test('a failure names its cause and no part of the URL', async () => {
    const port = await freePort();
    for (const [url, cause] of [
      [postgres.url({ port }), 'ECONNREFUSED'],
      [postgres.url({ password: `${PASSWORD}!` }), 'refused the password'],
      [postgres.url({ database: 'made-up' }), 'does not exist'],
      [`${postgres.url()}?sslmode=verify-full`, 'does not support SSL'],
      [`${postgres.url()}?sslrootcert=/made-up`, 'cannot be read'],
      [`postgres://fleet:${PASSWORD}@127.0.0.1:${port}/postgres`, 'not a valid PostgreSQL URL'],
    ]) {
      const error = await open(newProject(url))
        .then((store) => store.ready())
        .catch((thrown) => thrown);
      expect(error.message).toContain(cause);
      expect(inspect({ ...error, message: error.message, cause: error.cause })).not.toMatch(/made-up|fleet|127\.0/);
    }
  });

  test('a schema of a later release is left alone', async () => {
    const options = { ...newProject(postgres.url()), project: 'later' };
    await (await open(options)).ready();
    const [{ nspname }] = await postgres.query(
      "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'bernstein_later%'",
    );
    await postgres.query(`UPDATE ${nspname}.counters SET value = 99 WHERE name = 'schema'`);
    await expect((await open(options)).tasks.get('t1')).rejects.toThrow('schema version 99');
  });
});
