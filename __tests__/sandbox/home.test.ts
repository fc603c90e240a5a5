// The private home, and what is brought into it.
import { chmodSync, mkdirSync, readdirSync, renameSync, symlinkSync } from 'node:fs';
import { afterEach, expect } from '@jest/globals';
import { listHomes, removeHome } from '../../lib/sandbox/home/kept.ts';
import { BACKEND_NEEDS, IS_SRT } from '../support/backend.ts';
import { testWith } from '../support/needs.ts';
import { ask, expectAccess, repository, run, SHELL, start } from '../support/sandbox.ts';
import { closeWorlds, until, World } from '../support/world.ts';

afterEach(closeWorlds);

const test = testWith(...BACKEND_NEEDS, 'git');
const inHome = (files) => Object.fromEntries(Object.entries(files).map(([path, text]) => [`../home/${path}`, text]));
const output = async (world, script, options) => (await run(world, ['sh', '-c', script], options)).stdout;

test('it is kept for each project and role, and can be removed unless it is in use', async () => {
  const world = new World({ '../cache/old': '' });
  const env = { ...world.env, XDG_CACHE_HOME: world.path('../cache') };
  await expectAccess(
    world,
    { can: ['echo >~/kept', 'echo >$XDG_CACHE_HOME/kept'], cannot: ['cat ../cache/old'] },
    { env },
  );
  const read = ['cat ~/kept', 'cat $XDG_CACHE_HOME/kept'];
  await expectAccess(world, { can: read }, { env });
  await expectAccess(world, { cannot: read }, { env, home: { project: 'pay', role: '..' } });
  await expectAccess(world, { cannot: read }, { env, home: { project: 'other', role: 'backend' } });
  expect(readdirSync(world.path('../cache'))).toEqual(['old']);

  const shell = start(world, SHELL);
  const own = listHomes(world.env).find(({ path }) => path.endsWith(IS_SRT ? '/pay/backend+srt' : '/pay/backend'));
  expect(own).toMatchObject({ project: world.project, role: 'backend', agent: IS_SRT ? 'srt' : null });
  expect(() => removeHome(own)).toThrow('an agent is using');
  await shell.finish();
  removeHome(own);
  await expectAccess(world, { cannot: read }, { env });
});

test('a relative directory in a variable is left where it is, in the work tree', async () => {
  const world = new World({ 'own/settings.json': '{}' });
  const env = { ...world.env, CLAUDE_CONFIG_DIR: 'own', PNPM_HOME: 'pnpm', XDG_CACHE_HOME: 'cache' };
  await expectAccess(world, { can: ['echo >own/settings.json'] }, { env, agent: { id: 'claude' } });
  expect(readdirSync(world.project).sort()).toEqual(['.bernstein', 'own']);
});

test.each([
  ['goose', 'GOOSE_PATH_ROOT', 'config/config.yaml'],
  ['cursor', 'XDG_CONFIG_HOME', 'cursor/cli-config.json'],
  ['gemini', 'GEMINI_CLI_HOME', '.gemini/settings.json'],
])('%s has its settings where %s puts them', async (id, name, path) => {
  const world = new World({ [`../moved/${path}`]: '{"mode": "approve"}', '../moved/other': '' });
  const env = { ...world.env, [name]: world.path('../moved') };
  const access = { can: [`grep approve "$${name}/${path}"`], cannot: [`cat "$${name}/other"`] };
  await expectAccess(world, access, { env, agent: { id } });
});

test('links that an agent leaves in it lead no later launch to read or write the host', async () => {
  const world = new World({
    ...inHome({ '.claude/settings.json': '{}', '.npmrc': 'registry=https://a.example/' }),
    '../victim/file': '{"a":"marker"}',
  });
  const victim = world.path('../victim');
  const agent = { id: 'claude', sharesLogin: false };
  await expectAccess(world, {
    can: [`ln -s ${victim} ~/.claude`, `ln -sf ${victim}/file ~/.npmrc`, `ln -sf ${victim}/file ~/.gitconfig`],
  });
  world.write('../home/.npmrc', 'registry=https://b.example/');
  await expectAccess(
    world,
    { can: ['cat ~/.claude/settings.json', 'grep b.example ~/.npmrc'], cannot: ['grep -r marker ~/'] },
    { agent },
  );
  expect([readdirSync(victim), world.read('../victim/file')]).toEqual([['file'], '{"a":"marker"}']);
});

test("git's identity and the registries are carried in, without their secrets", async () => {
  const world = repository(
    inHome({
      '.gitconfig':
        '[includeIf "gitdir:pay/"]\npath = work\n[http]\nextraHeader = marker\n[url "https://u:marker@a.example/"]\ninsteadOf = a:\n',
      work: '[user]\nname = "A \\"B\\""\nemail = a@example.invalid\n',
      '.npmrc':
        'registry=https://u:marker@npm.example/\n@a:registry=https://a.example/\n//a.example/:_authToken=marker\n_auth=marker\n',
      '.config/pip/pip.conf': '[global]\nextra-index-url =\n  https://u:marker@pip.example/\nproxy =\n  marker\n',
      '.cargo/config.toml': '[registries.own]\nindex = "sparse+https://cargo.example/"\ntoken = "marker"\n',
      '.yarnrc.yml': 'npmRegistryServer: "https://yarn.example?t=marker"\nnpmAuthToken: marker\n',
    }),
  );
  const all = await output(
    world,
    'git config --list; cat ~/.npmrc ~/.config/pip/pip.conf ~/.cargo/config.toml ~/.yarnrc.yml',
  );
  expect(all).not.toContain('marker');
  const kept = [
    'user.name=A "B"',
    'registry=https://npm.example/\n@a:registry=',
    '=\n  https://pip.example/',
    'cargo.example',
    'yarn.example"',
  ];
  for (const text of kept) expect(all).toContain(text);
});

test('toolchains that PATH leads to are read-only, without their credentials or what lies beside them', async () => {
  const tool = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/data"\n';
  const programs = ['npm/lib/node_modules/a/cli', '.local/share/b/1/b'];
  const secrets = ['npm/etc/npmrc', '.nvm/.npmrc', '.cargo/credentials.toml', '.local/share/other/x', 'secret'];
  const world = new World(
    inHome({ '.cargo/bin/x': '', ...Object.fromEntries(secrets.map((path) => [path, 'marker'])) }),
  );
  for (const path of programs) chmodSync(world.write(`../home/${path}`, tool), 0o755);
  for (const path of programs) world.write(`../home/${path}/../data`, '');
  for (const path of ['../home/npm/bin', '../home/.local/bin', 'bin']) mkdirSync(world.path(path));
  symlinkSync('../lib/node_modules/a/cli', world.path('../home/npm/bin/a'));
  symlinkSync('../share/b/1/b', world.path('../home/.local/bin/b'));
  chmodSync(world.path('../home/secret'), 0o755);
  symlinkSync(world.path('../home/secret'), world.path('bin/planted'));
  const directories = ['../home/npm/bin', '../home/.local/bin', '../home/.cargo/bin', 'bin'].map((path) =>
    world.path(path),
  );
  const env = { ...world.env, PATH: [...directories, world.env.PATH].join(':') };
  const cannot = [...secrets.map((path) => `grep marker ~/${path}`), 'echo >~/npm/bin/new', 'echo >~/.nvm/new'];
  await expectAccess(world, { can: ['a', 'b', 'cat ~/.cargo/bin/x', 'mkdir ~/.cargo/registry'], cannot }, { env });
});

test("the agent's settings are seen, its changes stay inside, and this project's transcripts are shared", async () => {
  const world = new World(
    inHome({ '.claude/settings.json': { model: 'host' }, '.claude/skills/a/SKILL.md': '', '.claude/CLAUDE.md': '' }),
  );
  const state = (more) => ({ projects: { [world.project]: { trusted: true }, '/other': { env: 'marker' } }, ...more });
  world.write('../home/.claude.json', state());
  for (const path of ['projects/-other/a.jsonl', 'history.jsonl']) world.write(`../home/.claude/${path}`, 'marker');
  const transcripts = `.claude/projects/${world.project.replace(/[^a-zA-Z\d]/g, '-')}`;
  const options = { agent: { id: 'claude' } };
  const can = [
    ...[
      'grep host ~/.claude/settings.json',
      'cat ~/.claude/skills/a/SKILL.md ~/.claude/CLAUDE.md',
      'grep trusted ~/.claude.json',
    ],
    ...['echo {} >~/.claude/settings.json', `echo >~/${transcripts}/new.jsonl`, 'mkdir ~/.codex/log ~/.copilot'],
    `sed -i 's/^{/{"mcp":"inside",/' ~/.claude.json`,
  ];
  await expectAccess(
    world,
    { can, cannot: ['grep -r marker ~/', 'echo >~/.claude/skills/new', 'echo >~/.claude/CLAUDE.md'] },
    options,
  );
  expect([world.read('../home/.claude/settings.json'), world.exists(`../home/${transcripts}/new.jsonl`)]).toEqual([
    '{"model":"host"}',
    true,
  ]);

  world.write('../home/.claude.json', state({ starts: 2 }));
  expect(JSON.parse(await output(world, 'cat ~/.claude.json', options))).toMatchObject({ mcp: 'inside', starts: 2 });
  expect(world.read('../home/.claude.json')).not.toContain('inside');
});

test.each([
  ['claude', '.claude/.credentials.json', (path, text) => `echo '${text}' >${path}`],
  ['codex', '.codex/auth.json', (path, text) => `to=$(readlink -f ${path}); echo '${text}' >$to.new; mv $to.new $to`],
])("%s's login survives a refresh on either side, and is absent under the broker", async (id, path, save) => {
  const world = new World(inHome({ [path]: '{"token":"marker-1"}', '.claude.json': { primaryApiKey: 'marker' } }));
  world.write('../home/.claude/settings.json', { env: { ANTHROPIC_API_KEY: 'marker' } });
  const shell = start(world, SHELL, { agent: { id } });
  expect(await ask(shell, `cat ~/${path}`)).toContain('marker-1');
  for (const round of [2, 4]) {
    renameSync(world.write('../draft', `{"token":"marker-${round}"}`), world.path(`../home/${path}`));
    await until(async () => (await ask(shell, `cat ~/${path}`))?.includes(`marker-${round}`));
    await ask(shell, save(`~/${path}`, `{"token":"marker-${round + 1}"}`));
    await until(() => world.read(`../home/${path}`).includes(`marker-${round + 1}`));
  }
  expect(await shell.finish()).toMatchObject({ code: 0, note: [] });

  const cannot = [`test -e ~/${path}`, 'grep -R marker ~/'];
  await expectAccess(world, { cannot }, { agent: { id, sharesLogin: false } });
  await expectAccess(world, { cannot });
});
