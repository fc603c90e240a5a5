import { afterEach, describe, expect, test } from '@jest/globals';
import * as library from '../../lib/index.ts';
import { backend, policyWith } from '../rules/credentials/policy.ts';
import { closeWorlds, isAlive, World } from '../support/world.ts';

afterEach(closeWorlds);

test('the exports are these and no others', () => {
  expect(Object.keys(library).sort()).toEqual([
    'AgentNotScopedError',
    'CredentialScopingError',
    'PolicyError',
    'RefusedError',
    'SupervisorError',
    'UnknownCredentialKeyError',
    'UsageError',
    'buildFilteredEnv',
    'compileAcl',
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

  test('a want of consent is a RefusedError', async () => {
    const world = new World({ '.bernstein/profile.yaml': { passthrough: ['MINE'] } }, { env: { MINE: 'made-up' } });
    if (mode !== 'embedded') await world.serve();
    const supervisor = await library.openSupervisor({ workdir: world.project, env: world.env });
    const refusal = await supervisor.run(['true'], { cwd: world.project }).catch((error) => error);
    await supervisor.close();
    expect(refusal.name).toBe('ConsentError');
    expect(refusal).toBeInstanceOf(library.RefusedError);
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

describe('a policy that the caller built', () => {
  const { buildFilteredEnv, compileAcl, evaluateAdmission, explainPolicyForAgent, scopedCredentialKeys } = library;
  const subject = { role: 'qa', adapter: 'codex', model: '', endpoint: '', sandbox: 'none', task_type: 'fix' };
  const rule = { id: 'r', effect: 'allow', adapters: ['claude'] };
  const entry = { principal: 'role:ci', resource: '/fleet', allow: ['read'] };

  test('is read as a file is', () => {
    const verdicts = ['claude', 'codex'].map((adapter) =>
      evaluateAdmission({ rules: [rule] }, { ...subject, adapter }),
    );
    expect(verdicts.map(({ allowed }) => allowed)).toEqual([true, false]);

    const deny = { principal: 'role:ci', resource: '/fleet/secret/', deny: ['read'] };
    const acl = compileAcl({ roles: { ci: ['user:bot'] }, entries: [entry, deny] });
    expect(Object.keys(acl)).toEqual(['check']);
    expect(acl.check('user:bot', '/fleet/agent', 'read').allowed).toBe(true);
    expect(acl.check('user:bot', '/fleet/secret/KEY', 'read')).toEqual({
      allowed: false,
      principal: 'user:bot',
      resource: '/fleet/secret/KEY',
      permission: 'read',
      inherited_from: '/fleet/secret',
      via_role: 'role:ci',
      reason: 'explicit deny at /fleet/secret',
    });
  });

  test.each([
    [{ rules: [{ id: 'r', effect: 'allow', adapter: ['claude'] }] }, 'unknown key `adapter` in admission rule `r`'],
    [{ rules: [{ ...rule, adapters: undefined }] }, 'without constraining any axis'],
    [{ rules: [{ ...rule, effect: 'Deny' }] }, 'cannot be `Deny`'],
    [{ mode: 'enforcing', rules: [] }, 'cannot be `enforcing`'],
    [Promise.resolve({}), 'plain data'],
    [undefined, '`admission` must be a mapping, but is missing'],
  ])('for admission is refused: %j', (policy, cause) => {
    expect(() => evaluateAdmission(policy, subject)).toThrow(library.PolicyError);
    expect(() => evaluateAdmission(policy, subject)).toThrow(cause);
  });

  test.each([
    [{ entries: [{ ...entry, denied: ['read'] }] }, 'unknown key `denied`'],
    [{ entries: [{ ...entry, deny: ['reed'] }] }, 'cannot be `reed`'],
    [{ entries: [{ ...entry, principal: 'ci' }] }, 'not a principal'],
    [{ entries: [{ ...entry, resource: '/fleet/secrets' }] }, 'not a resource'],
    [{ roles: new Map([['ci', ['user:bot']]]) }, 'plain data'],
  ])('for an ACL is refused: %j', (policy, cause) => {
    expect(() => compileAcl(policy)).toThrow(cause);
  });

  test.each([
    [{ enabled: undefined }, '`enabled` is missing'],
    [{ known_keys: [] }, 'unknown field `known_keys`'],
    [{ knownKeys: [] }, 'not in `known_keys`'],
    [{ roles: { backend: 'NOT_GH_TOKEN' } }, 'must be a list'],
    [{ passthrough: ['*'] }, 'passthrough'],
  ])('for credentials is refused: %j', (fault, cause) => {
    const policy = policyWith(fault);
    expect(() => scopedCredentialKeys(policy, backend, ['GH_TOKEN'])).toThrow(cause);
    expect(() => buildFilteredEnv(policy, { ...backend, env: {} })).toThrow(cause);
    expect(() => explainPolicyForAgent(policy, backend, {})).toThrow(cause);
  });

  test('is not asked about a misspelt subject, identity or project', () => {
    const { env, project } = new World();
    const { policy } = library.resolveDefaultPolicy({ workdir: project, env });
    const options = { role: 'backend', env: { GH_TOKEN: 'a', BILLING_KEY: 'b' }, extraKeys: ['GH_TOKEN'] };
    expect(buildFilteredEnv(policy, { ...options, agentId: 'a1' })).toEqual({ GH_TOKEN: 'a' });
    expect(() => buildFilteredEnv(policy, { ...options, agent_id: 'a1' })).toThrow('unknown field `agent_id`');
    expect(() => scopedCredentialKeys(policy, { role: 'backend' }, [])).toThrow('`agentId`');
    expect(() => evaluateAdmission({ rules: [rule] }, { ...subject, sandbox: undefined })).toThrow('`sandbox`');
    expect(() => library.resolveDefaultPolicy({ workDir: project, env })).toThrow('unknown field `workDir`');
  });
});

test('an argument of the wrong type is a usage error', () => {
  const policy = policyWith({});
  const calls = [
    () => library.scopedCredentialKeys(policy, backend, 'GH_TOKEN'),
    () => library.explainPolicyForAgent(policy, backend),
    () => library.compileAcl({}).check('user:a', undefined, 'read'),
  ];
  for (const call of calls) expect(call).toThrow(library.UsageError);
});
