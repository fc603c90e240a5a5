import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { closeWorlds, until, World } from '../support/world.ts';

afterEach(closeWorlds);

const TOUCH = ['--', 'touch', 'started'];
const modeOf = (path) => (statSync(path).mode & 0o777).toString(8);

test('one instance serves a project, privately, recovers from a kill, and shuts down cleanly', async () => {
  const world = new World();
  expect((await world.cli(['status'])).code).toBe(1);
  const first = await world.serve();
  const { socket, hub_url } = await world.json(['status']);
  const { stateDir } = world.location;
  expect([socket, stateDir, join(stateDir, 'operator.token'), join(stateDir, 'state.db')].map(modeOf)).toEqual([
    '600',
    '700',
    '600',
    '600',
  ]);
  expect(await world.cli(['serve'])).toMatchObject({ code: 125, stderr: expect.stringContaining('already running') });

  first.child.kill('SIGKILL');
  await first.done;
  expect([existsSync(socket), (await world.cli(['status'])).code]).toEqual([true, 1]);
  const second = await world.serve();
  await world.ok(['run', '--', 'true']);
  expect(await world.json(['status'])).toMatchObject({ pid: second.pid, hub_url, spawns: { admitted: 1, refused: 0 } });

  second.child.kill('SIGTERM');
  const { code, stderr } = await second.done;
  expect([code, existsSync(socket)]).toEqual([0, false]);
  const log = stderr
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(log).toContainEqual(expect.objectContaining({ level: 'info', message: 'agent_spawned' }));
});

test.each([
  ['`require_server`', { settings: { require_server: true } }, []],
  ['--server', {}, ['--server', 'absent.sock']],
  [
    'BERNSTEIN_SUPERVISOR_URL',
    { env: { BERNSTEIN_SUPERVISOR_URL: '/tmp/absent/x.sock', BERNSTEIN_SUPERVISOR_TOKEN: 'x' } },
    [],
  ],
])('with %s and no supervisor, nothing is embedded', async (_, options, flags) => {
  const world = new World({}, options);
  expect((await world.cli(['run', ...flags, ...TOUCH])).code).toBe(125);
  expect([world.exists('started'), existsSync(world.location.stateDir)]).toEqual([false, false]);
});

test("a caller can neither switch scoping off nor swap the running supervisor's files", async () => {
  const world = new World({ 'lax.yaml': 'enabled: false', 'lax-settings.yaml': 'credential_scoping: false' });
  await world.serve();
  const run = (flags, env) => world.cli(['run', '--role', 'stranger', ...flags, ...TOUCH], { env });
  expect((await run([], { BERNSTEIN_DISABLE_CREDENTIAL_SCOPING: '1' })).stderr).toContain('AgentNotScopedError');
  expect(await run([], { BERNSTEIN_CREDENTIAL_POLICY_PATH: 'lax.yaml' })).toMatchObject({
    code: 77,
    stderr: expect.stringContaining('not started with'),
  });
  expect(await run(['--config', 'lax-settings.yaml'])).toMatchObject({
    code: 77,
    stderr: expect.stringContaining('uses the settings in'),
  });
  expect(world.exists('started')).toBe(false);
});

test('SIGHUP does not accept a policy file that has turned empty', async () => {
  const world = new World({ 'bernstein.yaml': { admission: { rules: [] } } });
  const server = await world.serve();
  world.write('bernstein.yaml', '');
  const refusals = () => server.stderr.split('spawns are refused').length - 1;
  await until(() => refusals() === 1);
  server.child.kill('SIGHUP');
  await until(() => refusals() === 2);
  expect([(await world.cli(['run', ...TOUCH])).code, world.exists('started')]).toEqual([78, false]);
});

test('a project whose path is long and not ASCII gets a short socket that works', async () => {
  const world = new World();
  const root = join(world.base, 'x'.repeat(120), 'paiements été');
  world.write(join(root, 'bernstein.yaml'), 'goal: ship');
  await world.serve(['--workdir', root]);
  expect(await world.ok(['run', '--', 'echo', 'hello'], { cwd: root })).toBe('hello\n');
  expect((await world.json(['status', '-w', root])).spawns.admitted).toBe(1);
});
