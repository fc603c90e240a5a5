import { afterEach, describe, expect, test } from '@jest/globals';
import * as library from '../lib/index.ts';
import { closeWorlds, isAlive, World } from './support/world.ts';

afterEach(closeWorlds);

test('the exports are these and no others', () => {
  expect(Object.keys(library).sort()).toEqual([
    'Acl',
    'AgentNotScopedError',
    'CredentialScopingError',
    'PolicyError',
    'RefusedError',
    'SupervisorError',
    'UnknownCredentialKeyError',
    'UsageError',
    'buildFilteredEnv',
    'evaluateAdmission',
    'explainPolicyForAgent',
    'listStorageCredentialEnvVars',
    'openSupervisor',
    'resolveDefaultPolicy',
    'scopedCredentialKeys',
  ]);
});

describe.each(['embedded', 'through serve'])('openSupervisor, %s', (mode) => {
  test('runs, refuses with the same error classes, stops and times out', async () => {
    const world = new World({}, { env: { GH_TOKEN: 'made-up', BILLING_KEY: 'made-up' } });
    if (mode !== 'embedded') await world.serve();
    const supervisor = await library.openSupervisor({ workdir: world.project, env: world.env });
    const options = { cwd: world.project, stdio: 'capture' };
    try {
      const result = await supervisor.run(
        ['sh', '-c', 'echo "$GH_TOKEN/$BILLING_KEY"; setsid env -i sleep 600 & echo $! >&2; exit 3'],
        { ...options, role: 'backend' },
      );
      expect(result).toMatchObject({ state: 'exited', exitCode: 3, stdout: 'made-up/\n', warnings: [] });
      expect(isAlive(Number(result.stderr))).toBe(false);

      const refusal = await supervisor.run(['true'], { ...options, role: 'stranger' }).catch((error) => error);
      expect(refusal).toBeInstanceOf(library.AgentNotScopedError);
      expect(refusal).toBeInstanceOf(library.RefusedError);
      await expect(supervisor.run(['true'], { ...options, role: '../x' })).rejects.toBeInstanceOf(library.UsageError);
      await expect(supervisor.run(['no-such-program'], options)).rejects.toMatchObject({ exitCode: 127 });

      const [stopped, timedOut] = await Promise.all([
        supervisor.run(['sleep', '600'], { ...options, onStart: (id) => supervisor.stop(id) }),
        supervisor.run(['sleep', '600'], { ...options, timeoutMs: 50 }),
      ]);
      expect([stopped, timedOut]).toMatchObject([
        { state: 'stopped', signal: 'SIGTERM' },
        { state: 'timed_out', signal: 'SIGTERM' },
      ]);
    } finally {
      await supervisor.close();
    }
    await expect(supervisor.run(['true'])).rejects.toThrow('closed');
    expect(await world.json(['ps'])).toEqual([]);
  });
});

test('an unknown or ill-typed option is refused before anything is judged', async () => {
  const world = new World();
  const where = { workdir: world.project, env: world.env };
  await expect(library.openSupervisor({ ...where, sever: 'x' })).rejects.toMatchObject({
    code: 'usage',
    hint: 'did you mean `server`?',
  });
  const wrong = [
    ...[0, -1, Number.NaN, Number.POSITIVE_INFINITY, 25 * 86_400_000, '50'].map((timeoutMs) => ({ timeoutMs })),
    ...[{ declared_sandbox: 'docker' }, { runner: 'x' }, { dry_run: true }, { linked_worktree: true }],
    ...[{ timeout: 50 }, { stdio: 'pipe' }, { keys: 'GH_TOKEN' }, { onStart: 'x' }, { env: null }],
  ];
  const supervisor = await library.openSupervisor(where);
  try {
    for (const options of wrong) {
      await expect(supervisor.run(['true'], { cwd: world.project, ...options })).rejects.toMatchObject({
        name: 'UsageError',
        message: expect.stringContaining(`\`${Object.keys(options)[0]}\``),
      });
    }
  } finally {
    await supervisor.close();
  }
  expect(world.events()).toEqual([]);
});
