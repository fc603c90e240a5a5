import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, renameSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { afterAll, describe, expect, test } from '@jest/globals';
import { PolicyLoader } from '../../lib/policy/loader.ts';
import { lookAt } from '../../lib/policy/sighting.ts';
import { closeWorlds, fixture, until, World } from '../support/world.ts';

afterAll(closeWorlds);

const PROJECT = 'bernstein.yaml';
const ACL = '.bernstein/acl.yaml';
const CREDENTIALS = '.bernstein/credential_policy.yaml';
const gate = (id) => `admission:\n  rules:\n  - {id: ${id}, effect: allow, roles: [qa]}\n`;
const aclFor = (name) => `entries: [{principal: "user:${name}", resource: /fleet/project/pay, deny: [read]}]`;
const ruleIds = (policy) => policy.admission.project?.rules.map(({ id }) => id);
const denied = ({ acl }) => acl.find(({ origin }) => origin === 'project')?.entries[0].principal;

function setUp(files = {}, options = {}) {
  const world = new World(files, options);
  const reloads = [];
  return { world, reloads, loader: new PolicyLoader(world.location, (reload) => void reloads.push(reload)) };
}

describe('a spawn', () => {
  test.concurrent('is judged by the file just saved, and each change is announced once', async () => {
    const { world, loader, reloads } = setUp({ [PROJECT]: gate('a') });
    const first = await loader.current();
    world.write(PROJECT, gate('a'));
    expect(await loader.current()).toBe(first);

    world.write(PROJECT, gate('b'));
    const earlier = loader.current();
    world.write(PROJECT, gate('c'));
    const policies = await Promise.all([earlier, loader.current(), loader.reload()]);
    expect(policies.map(ruleIds)).toEqual([['c'], ['c'], ['c']]);
    expect(reloads).toEqual([{ outcome: 'loaded', policy: policies[0], previousHash: first.hash, removedGates: [] }]);
    expect(policies[0].acl).toBe(first.acl);
    expect(loader.status()).toMatchObject({ hash: policies[0].hash, error: null, reloads: 1, failed_reloads: 0 });
    expect(policies[0].hash).not.toBe(first.hash);
  });

  test.concurrent('waits out a save in two parts, and one that first moves the file away', async () => {
    const { world, loader } = setUp({ [PROJECT]: gate('a') });
    await loader.current();
    world.write(PROJECT, gate('b'));
    const duringWrite = loader.current();
    appendFileSync(world.path(PROJECT), '  - {id: no, effect: deny}\n');
    expect(ruleIds(await duringWrite)).toEqual(['b', 'no']);

    rmSync(world.path(PROJECT));
    const duringMove = loader.current();
    world.write(PROJECT, gate('c'));
    expect(ruleIds(await duringMove)).toEqual(['c']);
  });

  test.concurrent('waits on the first load too, whatever date the file claims', async () => {
    const world = new World({ [PROJECT]: gate('a') });
    utimesSync(world.path(PROJECT), 0, Date.now() / 1000 + 86_400);
    await new PolicyLoader(world.location, () => {}).current();
    expect(Date.now() + 2).toBeGreaterThanOrEqual(statSync(world.path(PROJECT)).ctimeMs + 100);
  });

  // Not concurrent: after a stall, another test's timer could bring this one's forward, ahead of the next save.
  test('is refused when saves never end, while requests keep the last good ACL', async () => {
    const { world, loader } = setUp({ [ACL]: aclFor('first') });
    // With one loader, a stall between the two calls' looks would be a true pause in the saves.
    const other = new PolicyLoader(world.location, () => {});
    await Promise.all([loader.current(), other.access()]);
    let saves = 0;
    const save = () => world.write(ACL, aclFor(saves++));
    const timer = setInterval(save, 20);
    save();
    const [spawn, request] = await Promise.allSettled([loader.current(), other.access()]);
    clearInterval(timer);
    expect(spawn.reason).toMatchObject({ message: 'the file keeps changing', exitCode: 78 });
    expect(denied(request.value)).toBe('user:first');
  });

  test.concurrent('is refused while a file is broken', async () => {
    const { world, loader, reloads } = setUp({ [PROJECT]: gate('a') });
    const { hash } = await loader.current();
    world.write(PROJECT, 'admission: [');
    for (const load of ['current', 'reload']) await expect(loader[load]()).rejects.toMatchObject({ exitCode: 78 });
    expect(loader.status()).toMatchObject({ hash, error: { code: 'invalid_policy' }, failed_reloads: 1 });
    world.write(PROJECT, gate('a'));
    expect((await loader.current()).hash).toBe(hash);
    expect(reloads.map(({ outcome }) => outcome)).toEqual(['broken', 'loaded']);
    expect(loader.status().error).toBeNull();
  });

  test.concurrent.each([
    [PROJECT, gate('a'), '', "the project's admission block is gone"],
    [CREDENTIALS, 'enabled: true', '# only the heading was written\n', 'credential_policy.yaml is gone'],
    [ACL, aclFor('a'), '\n', "the project's ACL is gone"],
    ['../home/.config/bernstein/supervisor.yaml', gate('a'), '', "the operator's admission ceiling is gone"],
    ['.bernstein/profile.yaml', 'budget: {usd: 5}', '', 'no longer has a budget'],
    ['.bernstein/profile.yaml', 'egress: {deny: [a.example]}', '', 'no longer has egress rules'],
  ])('is refused once %s has turned empty, until a reload', async (path, content, empty, removed) => {
    const { world, loader, reloads } = setUp({ [path]: content });
    await loader.current();
    world.write(path, empty);
    await expect(loader.current()).rejects.toMatchObject({ at: world.path(path) });
    await expect(loader.current()).rejects.toThrow('half saved');
    expect(await loader.reload()).toBe(await loader.current());
    expect(reloads.at(-1).removedGates).toEqual([expect.stringContaining(removed)]);
  });

  test.concurrent("is not affected by a sandbox's mount points, or by a file that lost the chain", async () => {
    const { world, loader, reloads } = setUp({ '.bernstein/credential_policy.yml': 'enabled: true' });
    const before = await loader.current();
    for (const path of [PROJECT, CREDENTIALS]) world.write(path, '');
    mkdirSync(world.path(ACL));
    world.write('credential_policy.yaml', 'broken: [');
    expect(await loader.current()).toBe(before);
    expect(reloads).toEqual([]);
  });

  test.concurrent('is refused until the change has been announced', async () => {
    const world = new World({ [PROJECT]: gate('a'), [CREDENTIALS]: 'enabled: true' }, { settings: 'broker: true' });
    const heard = [];
    const loader = new PolicyLoader(world.location, async ({ removedGates }) => {
      if (heard.push(removedGates) === 1) throw new Error('disk full');
    });
    await loader.current();
    world.write(PROJECT, `${gate('a')}  mode: warn\n`);
    world.settings('credential_scoping: false');
    await expect(loader.current()).rejects.toThrow('disk full');
    expect((await loader.current()).admission.project.mode).toBe('warn');
    const gates = [/no longer enforced/, /scoping is off/, /broker/].map((words) => expect.stringMatching(words));
    expect(heard).toEqual([gates, gates]);
  });

  test.concurrent.each([
    ['a link to nothing', (path) => symlinkSync('gone', path), 'cannot read the file'],
    ['a link to itself', (path) => symlinkSync(path, path), 'cannot read the file'],
    ['a link to a device', (path) => symlinkSync('/dev/zero', path), 'not a regular file'],
    ['a named pipe', (path) => execFileSync('mkfifo', [path]), 'not a regular file'],
    ['a directory with files', (path) => mkdirSync(`${path}/x`, { recursive: true }), 'not a regular file'],
    ['UTF-16', (path, world) => world.write(path, Buffer.from(`\uFEFF${gate('a')}`, 'utf16le')), 'not UTF-8'],
    ['over 1 MB', (path, world) => world.write(path, '#'.repeat(2 ** 20 + 1)), 'larger than 1 MB'],
  ])('is refused when bernstein.yaml is %s', async (_, create, message) => {
    const { world, loader } = setUp();
    create(world.path(PROJECT), world);
    await expect(loader.current()).rejects.toMatchObject({ exitCode: 78, message: expect.stringContaining(message) });
  });

  test.concurrent('may have an ACL of up to 16 MB', async () => {
    const { world, loader } = setUp({ [ACL]: `${aclFor('a')}\n#${'x'.repeat(2 ** 20)}` });
    expect(denied(await loader.current())).toBe('user:a');
    world.write(ACL, Buffer.alloc(2 ** 24 + 1));
    await expect(loader.current()).rejects.toThrow('larger than 16 MB');
  });
});

describe('a request', () => {
  test.concurrent('gets each of the ACL and the settings fresh if good, else as last good', async () => {
    const { world, loader } = setUp({ [PROJECT]: 'broken: [', [ACL]: aclFor('a') }, { settings: 'machine: one' });
    const seen = async () => {
      const access = await loader.access();
      return [denied(access), access.settings.machine, access.aclError];
    };
    expect(await seen()).toEqual(['user:a', 'one', undefined]);
    world.write(ACL, aclFor('b'));
    world.settings('machine: [');
    expect(await seen()).toEqual(['user:b', 'one', undefined]);
    world.write(ACL, '');
    world.settings('machine: two');
    expect(await seen()).toEqual(['user:b', 'two', undefined]);
  });

  test.concurrent('is told when no good ACL is known, as after the project is renamed', async () => {
    const { world, loader } = setUp({ [ACL]: 'entries: [' });
    expect((await loader.access()).aclError.at).toContain(ACL);
    world.write(ACL, aclFor('a'));
    expect((await loader.access()).aclError).toBeUndefined();
    world.settings('project: other');
    expect((await loader.access()).aclError.message).toContain('outside this project');
  });

  test.concurrent('fails when the settings were never good', async () => {
    await expect(setUp({}, { settings: 'limits: 3' }).loader.access()).rejects.toThrow('`limits` must be a mapping');
  });

  test('reads a file again only while it is young, or when its stamp has changed', () => {
    const path = new World().write(ACL, 'one');
    const young = lookAt(path, 100, undefined);
    expect(lookAt(path, 100, young).content).not.toBe(young.content);
    const old = lookAt(path, 100, { ...young, changedAt: young.changedAt - 60_000 });
    expect(lookAt(path, 100, old)).toBe(old);
    appendFileSync(path, ' two');
    expect(String(lookAt(path, 100, old).content)).toBe('one two');
  });
});

describe('the watcher', () => {
  /** Each step must be seen sooner than the periodic check would see it. */
  async function expectEachSeen({ loader, reloads }, steps) {
    const stop = await loader.watch();
    try {
      for (const [index, step] of steps.entries()) {
        step();
        await until(() => reloads.length === index + 1, `step ${index} to be seen`, 4000);
      }
    } finally {
      await stop();
    }
    return reloads.map(({ policy }) => policy);
  }

  test.concurrent('sees files come, change and go, also in directories that did not exist', async () => {
    const setting = setUp();
    const { world } = setting;
    const scopes = '.sdd/config/credential_scopes.yml';
    const policies = await expectEachSeen(setting, [
      () => world.write(scopes, 'enabled: true'),
      () => world.write(scopes, 'enabled: false'),
      () => world.settings('machine: m'),
      () => rmSync(world.path('.sdd'), { recursive: true }),
      () => world.write(scopes, 'enabled: off'),
      () => {
        rmSync(world.path('.sdd'), { recursive: true });
        world.write(scopes, 'enabled: on');
      },
      () => world.write(scopes, 'enabled: no'),
    ]);
    const enabled = policies.map(({ credentials }) => credentials.policy.enabled);
    expect(enabled).toEqual([true, false, false, true, false, true, false]);
  });

  test.concurrent("sees links swapped, as in a Kubernetes volume, and edits to a link's target", async () => {
    const setting = setUp({ 'v1/p': gate('a'), 'v2/p': gate('b'), 'v3/p': gate('d') });
    const { world } = setting;
    const link = (target, path) => {
      symlinkSync(target, world.path('next'));
      renameSync(world.path('next'), world.path(path));
    };
    link('v1', '..data');
    link('..data/p', PROJECT);
    const policies = await expectEachSeen(setting, [
      () => {
        link('v2', '..data');
        rmSync(world.path('v1'), { recursive: true });
      },
      () => world.write('v2/p', gate('c')),
      () => link('v3/p', PROJECT),
      () => link(fixture('projects/payments/bernstein.yaml'), PROJECT),
    ]);
    expect(policies.map((policy) => ruleIds(policy)[0])).toEqual(['b', 'c', 'd', 'approved-adapters']);
  });
});
