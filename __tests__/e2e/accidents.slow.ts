// Suspended and killed processes, and damaged state.
import { execFileSync } from 'node:child_process';
import { chmodSync, closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from '@jest/globals';
import { readServerFile, writeServerFile } from '../../lib/protocol/server-file.ts';
import { SqliteDriver } from '../../lib/store/sqlite.ts';
import { tryLock } from '../../lib/system/flock.ts';
import { inspectProcess, ownIdentity } from '../../lib/system/processes.ts';
import { InstalledCopy } from '../support/installed-copy.ts';
import { ROOT_USER, testWith } from '../support/needs.ts';
import { Shell } from '../support/shell.ts';
import { closeWorlds, isAlive, ROOT, until, World } from '../support/world.ts';

afterEach(closeWorlds);

const TRUE = ['run', '--', 'true'];
const isSuspended = (pid) => inspectProcess(pid)?.state === 'stopped';
const typesOf = (world, id) => world.events().flatMap((event) => (event.resource_id === id ? event.event_type : []));

async function startAgent(world) {
  const run = world.start(['run', '--', 'sh', '-c', 'echo $$; exec sleep 600']);
  const pid = Number(await until(() => run.stdout));
  return { run, pid, id: world.events('agent_spawned').at(-1).resource_id };
}

/** Takes the chain's lock, unless someone has it. The result gives it back. */
function lockChain(world) {
  const fd = openSync(join(world.location.recordsDir, 'audit/.chain.lock'), 'r');
  if (tryLock(fd)) return () => closeSync(fd);
  closeSync(fd);
}

/** The environment for a process that runs `code` just before it syncs the chain for the `nth` time, with the lock held. */
function atChainSync(world, nth, code) {
  const script = `const fs = require('fs'), { fdatasync } = fs; let count = 0;
    fs.fdatasync = (fd, done) => {
      if (!fs.readlinkSync('/proc/self/fd/' + fd).endsWith('.jsonl') || ++count !== ${nth}) return fdatasync(fd, done);
      ${code};
      setTimeout(fdatasync, 600, fd, done);
    };`;
  return { NODE_OPTIONS: `--require ${world.write('../hook.cjs', script)}` };
}

describe('a suspended process', () => {
  test.each([
    ['a launch', TRUE],
    ['any other command', ['token', 'create', 'user:ann']],
  ])("%s gives back the chain's lock first", async (_, args) => {
    const world = new World();
    const env = atChainSync(world, 1, "fs.writeFileSync('pid', String(process.pid)); process.kill(0, 'SIGTSTP')");
    const shell = await Shell.open(world);
    await shell.run(`NODE_OPTIONS='${env.NODE_OPTIONS}' $BS ${args.join(' ')}`);
    expect(isSuspended(Number(world.read('pid')))).toBe(true);
    expect(await world.cli(TRUE)).toMatchObject({ code: 0, stderr: '' });
    expect((await shell.run('fg')).status).toBe(0);
  });

  test("gives back the store's lock first", async () => {
    const world = new World();
    const program = `import { SqliteDriver } from '${ROOT}lib/store/sqlite.ts';
      SqliteDriver.open('test.db').then((driver) => driver.transaction(async (sql) => {
        await sql.query('CREATE TABLE done (at)');
        process.kill(process.pid, 'SIGTSTP');
        await new Promise((resolve) => setTimeout(resolve, 200));
      }));`;
    const bundle = ['--bundle', '--platform=node', '--packages=external', `--outfile=${world.path('hold.cjs')}`];
    execFileSync(join(ROOT, 'node_modules/.bin/esbuild'), bundle, { input: program, stdio: 'pipe' });
    const shell = await Shell.open(world);
    expect((await shell.run(`NODE_PATH=${ROOT}node_modules node hold.cjs`)).output).toContain('Stopped');
    const driver = await SqliteDriver.open(world.path('test.db'));
    await driver.transaction((sql) => sql.query('INSERT INTO done VALUES (1)'));
    await driver.close();
    expect((await shell.run('fg')).status).toBe(0);
  });

  test('that cannot be made to let go delays the events of others, and loses none', async () => {
    const world = new World();
    const { run, pid, id } = await startAgent(world);
    const unlock = await until(() => lockChain(world));
    process.kill(pid, 'SIGTERM');
    expect((await run.done).stderr).toContain('the audit chain has been locked');
    expect(typesOf(world, id)).toEqual(['lease_granted', 'agent_spawned']);
    unlock();

    await world.ok(['audit', 'verify']);
    await world.ok(TRUE);
    expect(typesOf(world, id)).toEqual(['lease_granted', 'agent_spawned', 'lease_ended', 'agent_exited']);
    const [{ timestamp, details }] = world.events('lease_ended');
    expect(Date.parse(details.occurred_at)).toBeLessThan(Date.parse(timestamp));
  });

  test('`serve` is named at once by a launch that has to wait for it', async () => {
    const world = new World();
    const serve = await world.serve();
    serve.child.kill('SIGSTOP');
    await until(() => isSuspended(serve.pid));
    const run = world.start(TRUE);
    await until(() => run.stderr.includes(`kill -CONT ${serve.pid}`));
    serve.child.kill('SIGCONT');
    expect((await run.done).code).toBe(0);
    expect(await world.cli(TRUE)).toMatchObject({ code: 0, stderr: '' });
  });

  test('`serve` does not keep `stop` from ending an agent', async () => {
    const world = new World({}, { settings: { require_server: true } });
    const serve = await world.serve();
    const [stopped, other] = [await startAgent(world), await startAgent(world)];
    serve.child.kill('SIGSTOP');
    const { code, stdout, stderr } = await world.cli(['stop', stopped.id.slice(0, -1)]);
    expect({ code, stdout }).toEqual({ code: 0, stdout: `${stopped.id} stopped\n` });
    expect(stderr).toContain('`serve` does not answer');
    expect([isAlive(stopped.pid), isAlive(other.pid)]).toEqual([false, true]);

    serve.child.kill('SIGCONT');
    expect(await world.json(['ps'])).toMatchObject([{ session_id: other.id, state: 'running' }]);
    expect(typesOf(world, stopped.id)).toEqual(['lease_granted', 'agent_spawned', 'lease_ended', 'agent_exited']);
  });
});

test('`serve` writes a kept event unasked', async () => {
  const world = new World();
  const serve = await world.serve();
  const { run, pid, id } = await startAgent(world);
  const obstacle = join(world.location.recordsDir, 'audit/9999-01-01.jsonl');
  mkdirSync(obstacle);
  process.kill(pid, 'SIGTERM');
  await run.done;
  expect(serve.stderr).toContain('audit chain');
  rmSync(obstacle, { recursive: true });
  await until(() => typesOf(world, id).includes('agent_exited'));
});

test('a launch that is killed between the chain and the store has its lease ended, once', async () => {
  const world = new World();
  const { signal } = await world.cli(TRUE, { env: atChainSync(world, 1, "process.kill(process.pid, 'SIGKILL')") });
  expect(signal).toBe('SIGKILL');
  await Promise.all([world.ok(['ps']), world.ok(['ps'])]);
  await world.ok(['ps']);
  const [{ resource_id: id }] = world.events('lease_granted');
  expect(typesOf(world, id)).toEqual(['lease_granted', 'agent_spawned', 'lease_ended']);
  expect(world.events('lease_ended')[0].details).toMatchObject({ task_id: 't1', reason: 'lost' });
});

test('a runner with no lock does not start an agent that was stopped after its plan was issued', async () => {
  const world = new World();
  const serve = await world.serve();
  const { stateDir } = world.location;
  const token = readFileSync(join(stateDir, 'operator.token'), 'utf8').trim();
  // The runner is suspended as soon as its request is sent, so the plan waits in its socket.
  const hook = `const { prototype } = require('net').Socket, { emit } = prototype; let isFirst = true;
    prototype.emit = function (name, ...rest) {
      if (name === 'data' && isFirst) { isFirst = false; process.kill(process.pid, 'SIGSTOP'); }
      return emit.call(this, name, ...rest);
    };`;
  const env = { BERNSTEIN_SUPERVISOR_TOKEN: token, NODE_OPTIONS: `--require ${world.write('../hook.cjs', hook)}` };
  const run = world.start(['run', '--', 'touch', 'started'], { env });
  await until(() => isSuspended(run.pid));
  const stop = world.start(['stop', world.events('agent_spawned')[0].resource_id]);
  await until(() => serve.stderr.includes('lease_ended'));
  run.child.kill('SIGCONT');
  expect(await run.done).toMatchObject({ code: 77, stderr: expect.stringContaining('stopped before it had started') });
  expect((await stop.done).code).toBe(0);
  expect(world.exists('started')).toBe(false);
});

describe('damaged state', () => {
  test('`serve` ends when its state directory is removed, and the next one starts', async () => {
    const world = new World();
    const serve = await world.serve();
    await world.ok(TRUE);
    serve.child.kill('SIGSTOP');
    rmSync(world.location.stateDir, { recursive: true });
    expect((await world.cli(['serve'])).stderr).toContain('a `serve` whose state directory was removed');
    serve.child.kill('SIGCONT');
    expect(await serve.done).toMatchObject({ code: 125, stderr: expect.stringContaining('start `serve` again') });
    await world.serve();
    await world.ok(TRUE);
    await world.ok(['audit', 'verify']);
  });

  test.each([
    ['header', 0],
    ['tables', 4096],
  ])('a database with its %s overwritten names a remedy that works', async (_, from) => {
    const world = new World();
    await world.ok(TRUE);
    const path = join(world.location.stateDir, 'state.db');
    const driver = await SqliteDriver.open(path);
    await driver.query('PRAGMA wal_checkpoint(TRUNCATE)');
    await driver.close();
    writeFileSync(path, readFileSync(path).fill(0x55, from));
    for (const args of [TRUE, ['ps']])
      expect(await world.cli(args)).toMatchObject({
        code: 125,
        stderr: expect.stringContaining('move `state.db*` away'),
      });
    execFileSync('sh', ['-c', 'mv state.db* ..'], { cwd: world.location.stateDir });
    await world.ok(TRUE);
    await world.ok(['audit', 'verify']);
  });

  test('a background agent is ended once a damaged database has been moved away', async () => {
    const world = new World();
    const serve = await world.serve();
    await world.ok(['run', '--detach', '--', 'sleep', '600']);
    const { pid } = await until(async () => (await world.json(['ps'])).find((session) => session.pid));
    serve.child.kill('SIGTERM');
    await serve.done;
    execFileSync('sh', ['-c', 'mv state.db* ..'], { cwd: world.location.stateDir });
    expect(isAlive(pid)).toBe(true);
    await world.ok(['ps']);
    await until(() => !isAlive(pid));
  });

  test('a damaged note of where `serve` listens keeps nothing from starting', async () => {
    const world = new World();
    await world.ok(TRUE);
    writeFileSync(join(world.location.stateDir, 'server.json'), '{"sock');
    await world.ok(TRUE);
    await world.serve();
    await world.ok(['status']);
  });

  testWith(ROOT_USER)('a second user on one checkout is told what to do', async () => {
    const world = new World();
    await world.ok(TRUE);
    const installed = new InstalledCopy(world);
    const home = join(world.base, 'second');
    mkdirSync(home);
    for (const path of [world.base, world.project, world.path('.bernstein'), home]) chmodSync(path, 0o777);
    const before = world.events();
    const { code, stderr } = await installed.start(TRUE, { uid: 65534, gid: 65534, env: { HOME: home } }).done;
    expect(code).toBe(125);
    expect(stderr).toContain('belongs to another user (uid 0): work in a clone of your own');
    expect(world.events()).toEqual(before);
  });
});

test('an older `serve` gets no launch, says to restart it, and still stops its agents', async () => {
  const world = new World();
  await world.serve();
  const { id } = await startAgent(world);
  const { stateDir } = world.location;
  const { socket, port } = readServerFile(stateDir);
  writeServerFile(stateDir, { socket, port });
  const refused = await world.cli(['run', '--', 'touch', 'started']);
  expect(refused).toMatchObject({ code: 125, stderr: expect.stringMatching(/is version 0\.1\.0.*restart `serve`/s) });
  expect(world.exists('started')).toBe(false);
  await world.ok(['stop', id]);
  writeServerFile(stateDir, { socket, port, version: '0.10.0' });
  await world.ok(TRUE);
});

test('a `serve` that lives and refuses connections, as on macOS with a full backlog, is not taken for absent', async () => {
  const world = new World();
  const serve = await world.serve();
  serve.child.kill('SIGKILL');
  await serve.done;
  const { stateDir } = world.location;
  const left = readServerFile(stateDir);
  expect(existsSync(left.socket)).toBe(true);
  await world.ok(TRUE);
  writeServerFile(stateDir, { ...left, process: ownIdentity() });
  expect(await world.cli(TRUE)).toMatchObject({ code: 125, stderr: expect.stringContaining('ECONNREFUSED') });
});
