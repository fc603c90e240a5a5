// What a lease costs a shared PostgreSQL: node scripts/measure-fleet.js URL
// URL names a throwaway database that nothing else uses, over TCP and without TLS, since the statements are counted on
// the wire. The run makes one schema there, and drops it.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { connect, createServer } from 'node:net';
import { cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { openSupervisor } from 'bernstein-supervisor';
import pg from 'pg';
import { median } from './bench/tools.js';
import { closeProjects, Project, until } from './support/project.js';

const LEASES = 50;
const RENEWALS = 1000;
const FLEET = 10_000;

if (process.argv.length !== 3) throw new Error('usage: node scripts/measure-fleet.js postgres://…');
const direct = new URL(process.argv[2]);
const database = new pg.Client({ connectionString: direct.href });
await database.connect();
const row = async (query) => (await database.query(query)).rows[0];
const project = `measured${process.pid}`;
const wire = { locked: 0, writes: 0 };

try {
  const { server_version } = await row('SHOW server_version');
  console.log(`PostgreSQL ${server_version}, Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}\n`);
  await measureWrites(await startHost(await countingRelay()));
  await closeProjects();
  await measureRates(await startHost(direct), await startHost(direct));
  console.log(`\nLoad average: ${loadavg()[0].toFixed(1)}`);
} finally {
  await closeProjects();
  await database.query(`DROP SCHEMA IF EXISTS ${await schema()} CASCADE`);
  await database.end();
}

async function measureWrites(host) {
  const supervisor = await openSupervisor({ workdir: host.project.root, env: host.project.env });
  const plan = await host.launch();
  const works = {
    'A local lease, from launch to exit': () => supervisor.run(['true'], { cwd: host.project.root, stdio: 'ignore' }),
    'A remote lease, from launch to exit': () => host.lease(),
    'A renewal': () => host.renew(plan),
    'A note on a task': () =>
      host.post(`tasks/${plan.task_id}/notes`, { text: 'done' }, plan.env.BERNSTEIN_LEASE_TOKEN),
  };
  console.log(
    '| Work | Commits | Writing statements | Round trips under the lock | WAL bytes |\n|---|---|---|---|---|',
  );
  for (const [name, work] of Object.entries(works)) {
    await work();
    const before = await counters();
    for (let count = 0; count < LEASES; count++) await work();
    const each = (await counters()).map((value, index) => (value - before[index]) / LEASES);
    console.log(`| ${name} | ${each.map((value) => Number(value.toPrecision(2))).join(' | ')} |`);
  }
  await supervisor.close();
}

async function measureRates(one, other) {
  const report = (work, value, unit) => console.log(`| ${work} | ${Number(value.toPrecision(2))} ${unit} |`);
  const leaseRate = () => rate(LEASES * 2, (count) => [one, other][count % 2].lease());
  console.log('\n| Work | Measured |\n|---|---|');
  await leaseRate();
  report('Whole leases through two supervisors', await leaseRate(), 'a second');

  const plans = await Promise.all(Array.from({ length: 16 }, () => one.launch()));
  await addLiveLeases(plans[0].session_id);
  report(`The same beside ${FLEET} live leases`, await leaseRate(), 'a second');
  const cpuBefore = one.cpuMs();
  report('Renewals through one supervisor', await rate(RENEWALS, (count) => one.renew(plans[count % 16])), 'a second');
  report("That supervisor's CPU time for each", (one.cpuMs() - cpuBefore) / RENEWALS, 'ms');
  report('Listing every live session', await medianMs(3, () => one.get('sessions')), 'ms');

  const stops = [];
  for (let count = 0; count < 10; count++) {
    const { session_id } = await one.post('detached', { argv: ['sleep', '60'], env: one.project.env, cwd: '/' });
    const show = () => other.get(`sessions/${session_id}`);
    await until(async () => (await show()).pid);
    const stop = () => other.post(`sessions/${session_id}/stop`).then(() => until(async () => (await show()).ended_at));
    stops.push(await medianMs(1, stop));
  }
  report('From `stop` on one host to the recorded exit on another, median', median(stops), 'ms');
  report('The same, slowest of ten', Math.max(...stops), 'ms');
}

/** Copies of a real session's row, spread over a hundred hosts that run nothing. */
async function addLiveLeases(id) {
  const sessions = `${await schema()}.sessions`;
  const changes = "jsonb_build_object('id', 'copy-' || n, 'task_id', 'copy-' || n, 'host', 'host-' || n % 100)";
  const copies = `SELECT (jsonb_populate_record(original, ${changes})).* FROM ${sessions} original, generate_series(1, ${FLEET}) n`;
  await database.query(`INSERT INTO ${sessions} ${copies} WHERE original.id = $1`, [id]);
  await database.query(`VACUUM ANALYZE ${sessions}`);
}

async function startHost(url) {
  const host = new Project({
    settings: { project, store: url.href, lease_ttl: '1h', limits: { requests_per_second: 10_000 } },
  });
  const { pid } = await host.serve();
  const { socket } = JSON.parse(readFileSync(join(host.stateDir, 'server.json'), 'utf8'));
  const operator = readFileSync(join(host.stateDir, 'operator.token'), 'utf8').trim();
  const call =
    (method) =>
    async (path, body, token = operator) => {
      const options = {
        socketPath: socket,
        method,
        path: `/v1/${path}`,
        headers: { authorization: `Bearer ${token}` },
      };
      const [response] = await once(request(options).end(JSON.stringify(body)), 'response');
      if (response.statusCode !== 200) throw new Error(await text(response));
      return JSON.parse(await text(response));
    };
  const post = call('POST');
  const asRunner = (plan, action, body) => post(`sessions/${plan.session_id}/${action}`, body, plan.runner_token);
  const launch = () => post('sessions', { argv: ['true'], env: host.env });
  const renew = (plan) => asRunner(plan, 'watch', { wait: false });
  // What a remote runner sends for an agent that ends within one renewal.
  const lease = async () => {
    const plan = await launch();
    await Promise.all([asRunner(plan, 'report', { pid: 1 }), renew(plan)]);
    await asRunner(plan, 'report', { pid: 1, reason: 'exit', exit: { code: 0, signal: null }, next: 'nothing' });
  };
  return { project: host, get: call('GET'), post, launch, renew, lease, cpuMs: () => cpuMs(pid) };
}

/** `pg` sends each statement in one piece, and waits for its answer. */
async function countingRelay() {
  const relay = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: direct.hostname, port: Number(direct.port || 5432), noDelay: true });
    let isLocked = false;
    client.on('data', (statement) => {
      if (isLocked) wire.locked++;
      if (/(INSERT INTO|UPDATE|DELETE FROM) /.test(statement)) wire.writes++;
      isLocked = /pg_advisory_xact_lock/.test(statement) || (isLocked && !/COMMIT|ROLLBACK/.test(statement));
    });
    for (const socket of [client, server]) socket.on('error', () => {}).unref();
    client.pipe(server).pipe(client);
  });
  await once(relay.listen(0, '127.0.0.1').unref(), 'listening');
  return Object.assign(new URL(direct), { host: `127.0.0.1:${relay.address().port}` });
}

async function counters() {
  const query = "SELECT pg_snapshot_xmax(pg_current_snapshot()) AS commits, pg_current_wal_lsn() - '0/0' AS bytes";
  const { commits, bytes } = await row(query);
  return [Number(commits), wire.writes, wire.locked, Number(bytes)];
}

async function schema() {
  return (await row(`SELECT nspname FROM pg_namespace WHERE nspname LIKE 'bernstein\\_${project}\\_%'`))?.nspname;
}

/** Linux counts it in hundredths of a second. */
function cpuMs(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
  return (Number(user) + Number(system)) * 10;
}

/** Sixteen at a time. */
async function rate(total, work) {
  let count = 0;
  const lane = async () => {
    while (count < total) await work(count++);
  };
  return (total * 1000) / (await medianMs(1, () => Promise.all(Array.from({ length: 16 }, lane))));
}

async function medianMs(rounds, work) {
  const times = [];
  while (times.length < rounds) {
    const startedAt = performance.now();
    await work();
    times.push(performance.now() - startedAt);
  }
  return median(times);
}
