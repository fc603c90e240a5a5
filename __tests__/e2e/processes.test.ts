import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { AgentTree, childrenOf, guardOf, stateOf } from '../support/agent-tree.ts';
import { testWith } from '../support/needs.ts';
import { BIN, closeWorlds, isAlive, until, World } from '../support/world.ts';

const brief = new World(
  { '.bernstein/acl.yaml': { delegation: { default: ['qa'] } } },
  { settings: { stop_grace: '100ms' } },
);
/** A test that finishes here has not needed KILL. */
const patient = new World({}, { settings: { stop_grace: '10m', lease_ttl: '100ms' } });
afterAll(closeWorlds);

async function launch(world, { flags = [], stubborn = true } = {}) {
  const tree = new AgentTree(world, { stubborn });
  const run = world.start(['run', ...flags, '--', ...tree.argv]);
  await tree.ready();
  return { tree, run };
}

const endsOf = (world, session) =>
  world
    .events()
    .filter(({ resource_id, event_type }) => resource_id === session && /ended|exited/.test(event_type))
    .map(({ details }) => details.reason ?? details.state);

test.concurrent('a direct launch leaves four processes behind, and `run` leaves none', async () => {
  const direct = new AgentTree(brief, { stubborn: true });
  const { done } = brief.spawn(direct.argv);
  await (await direct.ready()).exit(7);
  await done;
  const left = direct.survivors();
  for (const pid of left) process.kill(pid, 'SIGKILL');
  expect(left).toHaveLength(4);

  const { tree, run } = await launch(brief);
  await tree.exit(7);
  expect(await run.done).toEqual({ code: 7, signal: null, stdout: '', stderr: '' });
  expect(tree.survivors()).toEqual([]);
  expect(endsOf(brief, tree.session)).toEqual(['exit', 'exited']);
});

test.concurrent('`stop` returns when nothing is left', async () => {
  const { tree, run } = await launch(brief);
  await brief.ok(['stop', tree.session]);
  expect(tree.survivors()).toEqual([]);
  expect(await run.done).toMatchObject({ signal: 'SIGTERM', stderr: `note: ${tree.session} was stopped\n` });
  expect(endsOf(brief, tree.session)).toEqual(['stop', 'stopped']);
});

test.concurrent('the time limit ends the tree, with 124', async () => {
  const tree = new AgentTree(brief, { stubborn: true });
  const { code, stderr } = await brief.cli(['run', '--timeout', '500ms', '--', ...tree.argv]);
  expect([code, stderr, tree.survivors()]).toEqual([124, expect.stringContaining('timed out'), []]);
});

test.concurrent('the lease has ended by the time TERM comes, and a clean-up may run commands', async () => {
  const ask = `'${process.execPath}' '${BIN}' task show >/dev/null 2>&1; echo $?`;
  const leftover = `clean() { ${ask}; exit; }; trap clean TERM; sleep 600 & echo >up; wait`;
  const agent = `${ask}; mkfifo up; sh -c "$0" & read _ <up`;
  expect(await patient.ok(['run', '--', 'sh', '-c', agent, leftover])).toBe('0\n77\n');
});

test.concurrent('daemons that are still forking as the agent exits get TERM too', async () => {
  const { directory } = new AgentTree(patient);
  const hop = 'if [ $1 -gt 0 ]; then sh -c "$0" "$0" $(($1 - 1)) & else exec sleep 600; fi';
  const agent = `mkdir ${directory}; cd ${directory}; for n in 3 10 30; do setsid -f sh -c "$0" "$0" $n; done`;
  // They share its stdout, so this returns only when all have gone.
  expect(await patient.ok(['run', '--', 'sh', '-c', agent, hop])).toBe('');
});

test.concurrent('orphans are reaped while the agent runs', async () => {
  const run = patient.start(['run', '--', 'sh', '-c', 'for n in 1 2 3; do (true &); done; echo $$; exec cat'], {
    input: null,
  });
  await until(() => run.stdout);
  await until(() => childrenOf(run.pid).length === 2);
  expect(childrenOf(run.pid).sort()).toEqual([Number(run.stdout), guardOf(run.pid)].sort());
});

testWith('bwrap')('as PID 1 it reaps orphans, passes TERM to a busy child, and exits with 128 + n', async () => {
  const first = ['bwrap', '--dev-bind', '/', '/', '--unshare-pid', '--proc', '/proc', '--as-pid-1'];
  const busy = 'for n in 1 2 3; do (true &); done; echo; while :; do :; done';
  const sandbox = new World().spawn([...first, process.execPath, BIN, 'shim', '--', 'sh', '-c', busy]);
  await until(() => sandbox.stdout);
  const [shim] = childrenOf(sandbox.pid);
  await until(() => childrenOf(shim).length === 1);
  process.kill(shim, 'SIGTERM');
  expect(await sandbox.done).toMatchObject({ code: 143, stderr: '' });
});

test.concurrent("a neighbour's tree, and a daemon that a secret source started, are left alone", async () => {
  const command = ['sh', '-c', 'sleep 600 >/dev/null 2>&1 & echo $!'];
  const world = new World({}, { settings: { secrets: { GH_TOKEN: { command } } } });
  const { tree } = await launch(brief, { stubborn: false });
  const daemon = Number(await world.ok(['run', '--', 'sh', '-c', 'sleep 600 & echo $GH_TOKEN']));
  expect(isAlive(daemon)).toBe(true);
  process.kill(daemon);
  expect(tree.survivors()).toHaveLength(5);
});

test.concurrent('a guard that is killed is replaced, and sweeps when the whole job is killed', async () => {
  const { tree, run } = await launch(brief);
  const first = guardOf(run.pid);
  process.kill(first, 'SIGKILL');
  await until(() => ![first, undefined].includes(guardOf(run.pid)));
  // The answer shows that the runner has also handed its job to the new guard.
  expect(await tree.hasLease()).toBe(true);
  process.kill(-run.pid, 'SIGKILL');
  await tree.gone();
  await until(() => endsOf(brief, tree.session).length === 2);
  expect(endsOf(brief, tree.session)).toEqual(['lost', 'lost']);
});

test.concurrent("a sub-agent's tree goes when both runners are killed at once", async () => {
  const tree = new AgentTree(brief, { stubborn: true });
  const run = brief.start(['run', '--', process.execPath, BIN, 'run', '--role', 'qa', '--', ...tree.argv]);
  await tree.ready();
  process.kill(-run.pid, 'SIGKILL');
  await tree.gone();
  expect((await brief.json(['inspect', tree.session])).state).toBe('stopped');
});

test.concurrent('a job that is suspended for longer than `lease_ttl` resumes with its lease', async () => {
  const { tree, run } = await launch(patient, { stubborn: false });
  process.kill(-run.pid, 'SIGSTOP');
  await until(() => stateOf(run.pid) === 'T');
  const expiry = Date.now() + 100;
  await until(() => Date.now() > expiry);
  expect((await patient.json(['inspect', tree.session])).state).toBe('running');
  process.kill(-run.pid, 'SIGCONT');
  expect(await tree.hasLease()).toBe(true);
  await tree.exit(0);
  expect((await run.done).code).toBe(0);
});

test.concurrent("removing a runner's file ends the agent along with its lease", async () => {
  const world = new World();
  const { tree, run } = await launch(world, { stubborn: false });
  rmSync(join(world.location.stateDir, 'runners'), { recursive: true });
  await run.done;
  expect(tree.survivors()).toEqual([]);
});
