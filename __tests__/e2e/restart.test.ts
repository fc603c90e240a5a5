import { afterAll, expect, test } from '@jest/globals';
import { listRunners } from '../../lib/store/runner-file.ts';
import { operatorOf } from '../support/operator.ts';
import { closeWorlds, until, World } from '../support/world.ts';

afterAll(closeWorlds);

const RESTART = ['run', '--restart', 'on-failure'];
const sh = (text) => ['sh', '-c', text];
const shared = new World();
let serving;
const operator = () => (serving ??= shared.serve().then(() => operatorOf(shared)));

test.concurrent('each restart is a new spawn on the same task, up to the limit', async () => {
  const world = new World();
  const agent = sh('echo $BERNSTEIN_TASK_ID $BERNSTEIN_LEASE_TOKEN; exit 3');
  const { code, stdout, stderr } = await world.cli(['run', '--restart', 'on-failure:2', '--', ...agent]);
  const column = (index) => new Set(stdout.match(/.+/g).map((line) => line.split(' ')[index])).size;
  expect([code, column(0), column(1)]).toEqual([3, 1, 3]);
  expect(stderr).toMatch(/^note: \S+ exited with 3; restarting in 250ms\nnote: .* in 500ms\n$/);
  const spawns = world.events('agent_spawned');
  const [first, second] = spawns.map(({ resource_id }) => resource_id);
  expect(spawns.map(({ details }) => details.restart_of)).toEqual([undefined, first, second]);
});

test.concurrent('a restart is judged by the policy of its own moment', async () => {
  const world = new World({ closed: { admission: { rules: [{ id: 'none', effect: 'deny' }] } } });
  const { code, stdout } = await world.cli([...RESTART, '--', ...sh('echo ran; cp closed bernstein.yaml; exit 1')]);
  expect([code, stdout, world.events('admission_refusal').length]).toEqual([77, 'ran\n', 1]);
});

test.concurrent('TERM to the runner ends the series', async () => {
  await operator();
  const run = shared.start([...RESTART, '--', ...sh('echo ran; exec sleep 600')]);
  await until(() => run.stdout);
  run.child.kill('SIGTERM');
  expect(await run.done).toMatchObject({ signal: 'SIGTERM', stdout: 'ran\n', stderr: '' });
});

test.concurrent('`wait` and `logs` follow the series from its first id', async () => {
  const agent = sh('[ -e tried ] && exec echo second; touch tried; echo first; kill -KILL $$');
  const first = await (await operator()).detach(agent, { max_restarts: 5 });
  const [last, log] = await Promise.all([shared.json(['wait', first]), shared.ok(['logs', '-f', first])]);
  expect([last.restart_of, last.exit_code, log]).toEqual([first, 0, 'first\nsecond\n']);
});

test.concurrent('`stop` ends a series that is waiting to restart', async () => {
  const { call, detach } = await operator();
  const first = await detach(['false'], { role: 'qa', max_restarts: 1000 });
  const live = async () => (await call('listSessions')).filter(({ role }) => role === 'qa');
  await until(async () => (await live()).some(({ state }) => state === 'restarting'));
  await shared.ok(['stop', first]);
  expect(await live()).toEqual([]);
});

test.concurrent('a restart waits for a supervisor that is away, but not past the time limit', async () => {
  const world = new World();
  const serve = await world.serve();
  const agent = sh('echo ran; read _; [ -e back ]');
  const runs = [[], ['--timeout', '1s']].map((flags) =>
    world.start([...RESTART, ...flags, '--', ...agent], { input: null }),
  );
  await until(() => runs.every(({ stdout }) => stdout));
  serve.child.kill('SIGKILL');
  await serve.exited;
  for (const { child } of runs) child.stdin.end();
  // It fails, or on a slow machine has timed out first.
  expect([1, 124]).toContain((await runs[1].done).code);

  world.write('back', '');
  await world.serve();
  expect(await runs[0].done).toMatchObject({ code: 0, stdout: 'ran\nran\n' });
  await until(() => listRunners(world.location.stateDir).length === 0);
});
