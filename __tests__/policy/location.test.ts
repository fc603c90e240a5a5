import { mkdirSync, rmSync } from 'node:fs';
import { afterAll, describe, expect, test } from '@jest/globals';
import { readGates } from '../../lib/cli/policy/standing.ts';
import { writeStarters } from '../../lib/cli/policy/starters.ts';
import { validatePolicyFiles } from '../../lib/cli/policy/validate-files.ts';
import { openSupervisor, resolveDefaultPolicy } from '../../lib/index.ts';
import { PolicyLoader } from '../../lib/policy/loader.ts';
import { locate } from '../../lib/policy/location.ts';
import { closeWorlds, World } from '../support/world.ts';

afterAll(closeWorlds);

const load = ({ location }) => new PolicyLoader(location, () => {}).current();

describe('an empty value is a usage error', () => {
  test.each(['workdir', 'config', 'server'])('as the `%s` of the library', async (name) => {
    const { env, project } = new World();
    const opening = openSupervisor({ env, workdir: project, [name]: '' });
    await expect(opening).rejects.toMatchObject({ exitCode: 2, message: `--${name} is empty` });
  });

  test('when resolving a credential policy', () => {
    expect(() => resolveDefaultPolicy({ workdir: '', env: new World().env })).toThrow('--workdir is empty');
  });

  test.concurrent.each(['ps --server', 'admission replay --policy'])('after `%s`', async (words) => {
    expect(await new World().cli([...words.split(' '), ''])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('is empty'),
    });
  });
});

describe('a file named `.yml`', () => {
  test.concurrent.each([
    ['bernstein.yml', '\ufeffadmission:\r\n  rules: []\r\n'],
    ['bernstein.yml', { admission: {} }],
    ['bernstein.yml', Buffer.from('admission: {}', 'utf16le')],
    ['.bernstein/acl.yml', 'entries: []'],
  ])('is refused when it holds a gate: case %#', async (name, content) => {
    const world = new World({ [name]: content });
    await expect(load(world)).rejects.toMatchObject({ exitCode: 78, at: world.path(name) });
    expect(validatePolicyFiles(world.location).filter(({ error }) => error)).toMatchObject([
      { path: world.path(name) },
    ]);
  });

  test('marks the root, and neither a check nor `init` passes over it', () => {
    const world = new World({ 'bernstein.yml': 'admission: {}' });
    rmSync(world.path('.bernstein'), { recursive: true });
    mkdirSync(world.path('src'));
    const location = locate({ cwd: world.path('src'), env: world.env });
    expect(location.root).toBe(world.project);
    for (const use of [readGates, writeStarters]) expect(() => use(location)).toThrow('not read under this name');
  });

  test.concurrent('is passed over beside the right name, or with no gate', async () => {
    const world = new World({
      'bernstein.yaml': 'admission: {mode: warn}',
      'bernstein.yml': 'admission: {}',
      'src/bernstein.yml': 'goal: x # admission: later',
    });
    const location = locate({ cwd: world.path('src'), env: world.env });
    expect((await load({ location })).admission.project.mode).toBe('warn');
  });
});
