import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, existsSync, mkdirSync, readdirSync, renameSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { afterEach, expect } from '@jest/globals';
import { reachOf } from '../../lib/launch/plan.ts';
import { enterSandbox, leaveSandbox, previewSandbox } from '../../lib/sandbox/enter.ts';
import { readProc } from '../../lib/system/processes.ts';
import { BACKEND, BACKEND_NEEDS, IS_SRT } from '../support/backend.ts';
import { ROOT_USER, testWith } from '../support/needs.ts';
import { AUTHOR, ask, expectAccess, git, repository, request, run, SHELL, start } from '../support/sandbox.ts';
import { closeWorlds, until, World } from '../support/world.ts';

afterEach(closeWorlds);

const test = testWith(...BACKEND_NEEDS, 'git');

test('only the work tree can be changed, and of the rest only the system is seen', async () => {
  const world = new World({ '../home/notes': 'text', '../elsewhere': 'text' });
  const can = ['echo >new', 'echo >~/new', 'echo >/tmp/new', 'cat /etc/passwd'];
  const cannot = ['cat ~/notes', 'cat ../elsewhere', 'test -w /usr', 'echo >/new', 'ls /var/log'];
  // Under srt the directories at the top are there, without what they hold.
  cannot.push(IS_SRT ? 'ls -A /mnt /media /srv | grep -v : | grep .' : 'ls /mnt');
  expect(await expectAccess(world, { can, cannot })).toEqual([]);
  expect([world.exists('new'), world.exists('../home/new')]).toEqual([true, false]);
});

test('the records cannot be changed, nothing is added to the repository, and a change of policy is named', async () => {
  const world = repository({ 'bernstein.yaml': 'goal: pay\n', '.sdd/audit/log': '', '.envrc': 'use nix' });
  const before = readdirSync(world.project, { recursive: true }).sort();
  const inWorkTree = () => readdirSync(world.project).sort();
  const shell = start(world, ['sh', '-c', 'ls -A; echo; cat']);
  await until(() => shell.stdout.endsWith('\n\n'));
  expect(shell.stdout.split('\n').slice(0, -2).sort()).toEqual(inWorkTree());
  expect(inWorkTree()).toEqual(before.filter((path) => !path.includes('/')));
  expect((await shell.finish()).note).toEqual([]);
  expect(readdirSync(world.project, { recursive: true }).sort()).toEqual(before);

  const edits = ['bernstein.yaml', '.bernstein/acl.yaml', '.envrc', 'new/.claude/settings.json', 'src/bernstein.yaml'];
  const note = await expectAccess(world, {
    cannot: ['echo >.sdd/forged', 'mv .sdd aside', 'rm -r .sdd'],
    can: [...edits.map((path) => `mkdir -p $(dirname ${path}); echo >>${path}`), 'git init inner', 'echo >src/main.c'],
  });
  expect(note.map((line) => /`(.*?)`/.exec(line)[1])).toEqual([...edits, 'inner/.git'].sort());
  expect(note).toContain('`bernstein.yaml` changed while the agent ran: review it with `bernstein-supervisor trust`');
});

test('the agent can commit, and cannot make git run a program afterwards', async () => {
  const library = repository();
  const world = repository({ '.husky/pre-push': '' });
  git(world, '-c', 'protocol.file.allow=always', 'submodule', 'add', library.project, 'vendor/library');
  git(world, 'config', 'core.hooksPath', '.husky');
  const commit = `git ${AUTHOR.join(' ')} commit --allow-empty -m work`;
  await expectAccess(world, {
    can: [commit, `cd vendor/library && ${commit}`, 'git submodule update'],
    cannot: [
      'git config core.fsmonitor evil',
      'git -C vendor/library config core.fsmonitor evil',
      ...['hooks/pre-commit', 'commondir', 'config.worktree', 'modules/vendor/library/hooks/pre-commit'].map(
        (path) => `echo >.git/${path}`,
      ),
      'echo >.husky/pre-push',
      'mv .git aside',
    ],
  });
  expect(git(world, 'log', '-1', '--format=%s')).toBe('work\n');
});

test('in a linked worktree the agent can commit, and cannot repoint it or touch the main one', async () => {
  const world = repository({ 'bernstein.yaml': '' });
  git(world, 'worktree', 'add', '.sdd/worktrees/mine');
  git(world, 'worktree', 'add', '../theirs');
  const paths = ['hooks/post-commit', 'config', 'worktrees/mine/commondir', 'worktrees/theirs/HEAD', '../src/main.c'];
  await expectAccess(
    world,
    {
      can: [`echo >new && git add new && git ${AUTHOR.join(' ')} commit -m work`],
      cannot: ['echo >.git', 'rm .git', ...paths.map((path) => `echo >${world.project}/.git/${path}`)],
    },
    { cwd: world.path('.sdd/worktrees/mine') },
  );
  expect(git(world, 'log', '-1', '--format=%s', 'mine')).toBe('work\n');
});

test('a `.git` file that the repository does not know opens nothing', async () => {
  const world = repository({
    'src/fake/commondir': '../../../home',
    'src/fake/gitdir': '../.git',
    '../home/.profile': '',
  });
  git(world, 'worktree', 'add', '../theirs');
  for (const target of ['fake', '../.git/worktrees/theirs']) {
    world.write('src/.git', `gitdir: ${target}\n`);
    await expectAccess(
      world,
      { cannot: ['cat ~/.profile', 'echo >../.git/worktrees/theirs/HEAD'] },
      { cwd: world.path('src') },
    );
  }
});

test("from a subdirectory the whole repository is usable, but for an enclosing project's part of it", async () => {
  const world = repository({ 'bernstein.yaml': 'goal: all', 'src/bernstein.yaml': 'goal: src' });
  const commit = `echo >>main.c && git ${AUTHOR.join(' ')} commit -am work`;
  const cwd = world.path('src');
  await expectAccess(world, { can: [commit, 'echo >../new'] }, { cwd });
  const nested = { cwd, projectRoot: cwd, protectedPaths: [world.path('bernstein.yaml')] };
  const cannot = ['echo >../bernstein.yaml', 'echo >../credential_policy.yaml', 'echo >../.bernstein/acl.yaml'];
  await expectAccess(world, { can: [commit], cannot }, nested);
});

test("one sandbox's clean-up leaves another protected, and the last leaves the git directory as it was", async () => {
  const world = repository();
  const before = readdirSync(world.path('.git'));
  const first = start(world, ['cat']);
  const second = start(world, ['sh', '-c', 'echo ready; cat; echo >.git/commondir']);
  await until(() => second.stdout);
  await first.finish();
  await leaveSandbox(first.cleanup);
  expect(world.read('.git/commondir')).toBe('./\n');
  expect((await second.finish()).stderr).toContain('Read-only');
  expect(readdirSync(world.path('.git'))).toEqual(before);
  expect([existsSync(first.cleanup.scratch), existsSync(second.cleanup.scratch)]).toEqual([false, false]);
});

test('secrets are hidden, also behind a link, and templates are not', async () => {
  const secrets = [
    ...['.env', '.env.production', '.envrc', 'apps/web/server/.env', 'secrets/key', 'vault/real'],
    ...['.env', '.aws/credentials', '.ssh/id', '.config/gcloud/db', '.codex/auth.json'].map(
      (path) => `../home/${path}`,
    ),
    '../home/.local/state/bernstein/supervisor/other/token',
  ];
  const shown = ['.env.example', 'py/.env/bin/activate', '../home/.claude/.credentials.json'];
  const world = new World(Object.fromEntries([...secrets, ...shown].map((path) => [path, 'marker'])));
  symlinkSync('vault/real', world.path('.env.local'));
  const read = (path) => `grep marker ${path}`;
  await expectAccess(
    world,
    {
      can: shown.map(read),
      cannot: [...secrets.map(read), 'mv secrets x', 'echo >.env', 'mv apps .cache', 'mv apps/web web'],
    },
    { hiddenPaths: [world.path('secrets/key')], agent: { id: 'claude' }, settings: { readable: [world.home] } },
  );
});

test("the operator's settings add paths either way", async () => {
  const files = ['.env', 'private/x', '../home/.aws/config', '../home/.aws/credentials', '../home/cache/x'];
  const world = new World(Object.fromEntries(files.map((path) => [path, 'marker'])));
  const settings = {
    readable: [world.path('.env'), join(world.home, '.aws/config')],
    writable: [join(world.home, 'cache')],
    hidden: [world.path('private')],
  };
  const can = ['grep marker .env', 'grep marker ~/.aws/config', 'echo >~/cache/x'];
  await expectAccess(world, { can, cannot: ['echo >.env', 'cat ~/.aws/credentials', 'cat private/x'] }, { settings });
});

test("variables, which the caller chooses, open nothing of home or of the supervisor's", async () => {
  const files = ['state/inner/token', '.ssh/id', 'notes', '.local/share/keyrings/login', 'other/.git/x', 'other/notes'];
  const world = new World(Object.fromEntries(files.map((path) => [`../home/${path}`, 'marker'])));
  const named = ['', 'state/inner', '.ssh', '.local', '.local/bin', 'other', '..'].map((path) =>
    join(world.home, path),
  );
  const env = { ...world.env, PATH: [world.env.PATH, ...named].join(':'), JAVA_HOME: world.home, GOROOT: '/' };
  const cannot = files.map((path) => `grep marker ~/${path}`);
  await expectAccess(world, { cannot }, { env, hiddenPaths: [join(world.home, 'state')] });
});

test("with the configuration directory writable, the agent cannot make the operator's settings", async () => {
  const world = new World();
  const { settingsPath } = world.location;
  const cannot = [`mkdir -p ~/.config/bernstein; echo >${settingsPath}`, 'mv ~/.config/bernstein ~/.config/x'];
  const options = { settings: { writable: [join(world.home, '.config')] }, hiddenPaths: [settingsPath] };
  await expectAccess(world, { cannot, can: ['echo >~/.config/new'] }, options);
  expect(world.exists('../home/.config/new')).toBe(true);
});

test.each([
  ['writable', '/dev/absent', 'cannot be made'],
  ['writable', '/', 'has its own'],
  ['readable', '/dev/null', 'cannot be read-only'],
  ['readable', 'link', 'a link that an agent could replace'],
])('`%s: [%s]` is refused', (key, path, why) => {
  const world = new World();
  symlinkSync(world.home, world.path('link'));
  expect(() => previewSandbox(...request(world, ['true'], { settings: { [key]: [world.path(path)] } }))).toThrow(why);
});

test("a project's profile opens a path, but none that is hidden or protected", async () => {
  const world = repository({
    '.sdd/audit/log': '',
    '../home/.aws/config': '',
    '../shared/x': '',
    '../shared/key': 'marker',
  });
  world.write('.env', 'marker');
  const asking = (key, path) => ({ project: { writable: [], readable: [], hidden: [], [key]: [world.path(path)] } });
  const options = { ...asking('writable', '../shared'), hiddenPaths: [world.path('../shared/key')] };
  await expectAccess(world, { can: ['echo >../shared/x'], cannot: ['grep marker ../shared/key'] }, options);

  const hidden = ['.env', '../home', '..', '../home/.aws', '../home/.aws/config', '../home/.claude', '/tmp'];
  const refused = [
    ...hidden.flatMap((path) => [asking('readable', path), asking('writable', path)]),
    ...['.sdd', '.sdd/audit', '.git/hooks', '.git/hooks/new', '.git/config'].map((path) => asking('writable', path)),
  ];
  for (const asked of refused) expect(() => previewSandbox(...request(world, ['true'], asked))).toThrow('cannot open');
});

test("a directory that the agent's command names has to be shown", () => {
  const world = new World({ '../docs/x': '' });
  const preview = (settings) =>
    previewSandbox(...request(world, ['true'], { agent: { directories: ['../docs'] }, settings }));
  expect(() => preview()).toThrow('`../docs`, which the sandbox does not show');
  expect(preview({ writable: [world.path('../docs')] }).mounts.map(({ path }) => path)).toContain(
    world.path('../docs'),
  );
});

test('a protected path that is a link is refused, since the link could be replaced', async () => {
  const world = new World({ 'records/log': '' });
  symlinkSync('records', world.path('.sdd'));
  await expect(run(world, ['true'])).rejects.toThrow('it is a symbolic link');
});

test("a link that is out of the agent's reach has its target protected", async () => {
  const world = new World({ 'src/policy.yaml': '' });
  symlinkSync('src/policy.yaml', world.path('bernstein.yaml'));
  await expectAccess(
    world,
    { cannot: ['echo >policy.yaml'], can: ['echo >other'] },
    { cwd: world.path('src'), protectedPaths: [world.path('bernstein.yaml')] },
  );
});

test('a working directory that the sandbox replaces, protects or hides is refused', async () => {
  const world = new World({ '.sdd/audit/log': '', '../home/.aws/config': '' });
  for (const cwd of ['/', '/tmp', world.home, world.path('.sdd/audit'), join(world.home, '.aws')]) {
    const preview = async () => previewSandbox(...request(world, ['true'], { cwd }));
    await expect(preview()).rejects.toThrow(`a sandbox cannot work in \`${cwd}\``);
  }
});

test('the environment arrives exactly, and no value is in an argument', async () => {
  const world = new World();
  const env = {
    ...{ PATH: '/usr/bin:/bin', KEY: 'marker=é\n"$x"', EMPTY: '', LIKE_A_PATH: '/marker//x/' },
    ...{ NODE_OPTIONS: "--title='marker'", GIT_SSH_COMMAND: 'ssh -i marker', LD_LIBRARY_PATH: '/marker $x "y:' },
  };
  const { stdout } = await run(world, ['env', '-0'], { env });
  const bySrt = [
    ...['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY', 'http_proxy', 'https_proxy', 'no_proxy', 'NODE_USE_ENV_PROXY'],
    ...['JAVA_TOOL_OPTIONS', 'GIT_CONFIG_GLOBAL', 'TMPDIR', 'SANDBOX_RUNTIME'],
  ].map((name) => [name, expect.any(String)]);
  const seen = stdout
    .split('\0')
    .slice(0, -1)
    .map((entry) => entry.split(/=(.*)/s, 2));
  expect(Object.fromEntries(seen)).toEqual({
    ...env,
    ...(IS_SRT && {
      ...Object.fromEntries(bySrt),
      NODE_OPTIONS: expect.stringMatching(/^--require "[^"]+" --title='marker'$/),
      PATH: expect.stringMatching(/^[^:]+\/shown\/bin:\/usr\/bin:\/bin$/),
    }),
  });
  expect(previewSandbox(...request(world, ['env'], { env })).argv.join(' ')).not.toContain('marker');
});

test("no process outside holds an agent's Java options in its arguments", async () => {
  const world = new World();
  const password = `-Dpassword=${basename(world.base)}-made-up`;
  const shell = start(world, SHELL, { env: { ...world.env, JAVA_TOOL_OPTIONS: password } });
  expect(await ask(shell, 'printenv JAVA_TOOL_OPTIONS')).toContain(password);
  const holders = readdirSync('/proc').filter((pid) => readProc(`${pid}/cmdline`)?.includes(password));
  await shell.finish();
  expect(holders).toEqual([]);
});

testWith(...BACKEND_NEEDS, 'cc')("a library of the project's is loaded only inside", async () => {
  const world = new World();
  const mark = `__attribute__((constructor)) void mark(void) { creat("${world.path('../escaped')}", 0600); creat("loaded", 0600); }`;
  const library = world.path('mark.so');
  execFileSync('cc', ['-shared', '-fPIC', '-include', 'fcntl.h', '-o', library, world.write('mark.c', mark)]);
  // bwrap needs this one, and the agent's shell does not.
  symlinkSync(library, world.path('libcap.so.2'));
  for (const [name, value] of [
    ['LD_LIBRARY_PATH', world.project],
    ['LD_PRELOAD', library],
    ['LD_AUDIT', library],
  ]) {
    const { stdout } = await run(world, ['printenv', name], { env: { ...world.env, [name]: value } });
    expect([stdout, world.exists('../escaped')]).toEqual([`${value}\n`, false]);
  }
  expect(world.exists('loaded')).toBe(true);
});

test('a backend is never taken from the project or a writable path, by any link', async () => {
  const planted = ['.venv/bin', 'src/bin', '../home/cache'];
  const files = [...planted, '../safe'].flatMap((directory) =>
    ['bwrap', 'srt', 'docker'].map((name) => `${directory}/${name}`),
  );
  const world = new World(Object.fromEntries([...files, '../links/x', '../hops/x'].map((path) => [path, ''])));
  for (const path of files) chmodSync(world.path(path), 0o755);
  symlinkSync(world.path('.venv/bin'), world.path('../alias'));
  symlinkSync(world.path(`.venv/bin/${BACKEND}`), world.path(`../links/${BACKEND}`));
  symlinkSync('/bin/true', world.path('src/hop'));
  symlinkSync(world.path('src/hop'), world.path(`../hops/${BACKEND}`));
  const pathOf = (...directories) => directories.map((directory) => world.path(directory)).join(':');
  const options = {
    cwd: world.path('src'),
    settings: { writable: [join(world.home, 'cache')] },
    image: 'agent',
    hostEnv: world.env,
  };

  world.env.PATH = pathOf(...planted, '../alias', '../links', '../hops');
  await expect(run(world, ['true'], options)).rejects.toThrow(`/.venv/bin/${BACKEND}\` is in the project`);
  world.env.PATH += `:${pathOf('../safe')}`;
  expect(previewSandbox(...request(world, ['true'], options)).argv).toContain(world.path(`../safe/${BACKEND}`));

  const {
    argv,
    backendEnv: env,
    cleanup,
  } = enterSandbox(...request(world, ['true'], { ...options, backend: 'docker', isIsolated: false }));
  await leaveSandbox({ ...cleanup, container: undefined });
  expect([argv[0], env.PATH]).toEqual([world.path('../safe/docker'), pathOf('../links', '../hops', '../safe')]);
});

testWith(...BACKEND_NEEDS, ROOT_USER).each([
  ['.', '311'],
  ['apps', '600'],
  ['.git/modules', '000'],
])("`%s` with mode %s is refused if it is the user's own, who could reopen it", async (path, mode) => {
  const world = new World({ 'apps/.env': '', '.git/modules/a/HEAD': '' });
  git(world, 'init');
  // The real one may be in root's home, and a preview runs none.
  chmodSync(world.write('../bin/srt', ''), 0o755);
  world.env.PATH += `:${world.path('../bin')}`;
  const asked = request(world, ['true']);
  const previewAsNobody = () => {
    process.seteuid(65534);
    try {
      return previewSandbox(...asked).argv;
    } finally {
      process.seteuid(0);
    }
  };
  execFileSync('chmod', ['-R', 'a+rX', world.base]);
  chmodSync(world.path(path), mode);
  expect(previewAsNobody()).toContain('true');
  chownSync(world.path(path), 65534, 65534);
  expect(previewAsNobody).toThrow(`cannot look in \`${world.path(path)}\``);
});

test("files that the caller's or the supervisor's variables name are hidden from a runner that has neither", async () => {
  const files = ['caller.json', 'kube-a', 'kube-b', 'pgpass', 'client key'];
  const world = new World(Object.fromEntries([...files, 'other'].map((path) => [path, 'marker'])));
  const env = { ...world.env, KUBECONFIG: `${world.path('kube-a')}:${world.path('kube-b')}` };
  const settings = {
    sandbox: { writable: [], readable: [], hidden: [] },
    secrets: new Map(),
    store: `postgres://user@/db?sslkey=${encodeURIComponent(world.path('client key'))}`,
  };
  const spawn = {
    request: { env: { GOOGLE_APPLICATION_CREDENTIALS: 'caller.json', AWS_CONFIG_FILE: '{"key":"inline"}' } },
    policy: { settings, executors: {}, above: [] },
    location: { ...world.location, env: { ...env, PGPASSFILE: world.path('pgpass') } },
  };
  const grant = {
    profile: { sandbox: { backend: 'bwrap' } },
    command: { adapter: { value: 'generic' } },
  };
  const { sandbox: plan } = await reachOf(spawn, grant, spawn.policy, spawn.location, { url: async () => '' });
  expect(JSON.stringify(plan)).not.toContain('inline');
  const { hiddenPaths, credentialPaths } = plan;
  const cannot = files.map((path) => `grep marker '${path}'`);
  await expectAccess(world, { cannot, can: ['grep marker other'] }, { hiddenPaths, credentialPaths });
});

test('hiding a directory above one that the operator opened lifts no protection there', async () => {
  const world = new World({ '.sdd/log': '' });
  const options = { credentialPaths: [world.base], settings: { writable: [world.project] } };
  await expectAccess(world, { cannot: ['echo >.sdd/log'], can: ['echo >new'] }, options);
});

test('git takes no mask for a change, whatever it is asked to do', async () => {
  const world = repository({
    '.envrc': 'as committed',
    '.env.test': 'old\n',
    'dotfiles/npmrc': 'old\n',
    'vault/a': 'old\n',
  });
  const secrets = ['.env', '.env.test', 'dotfiles/npmrc', 'vault/a', 'vault/b', IS_SRT ? 'a b/.env' : 'a [b]/.env'];
  for (const path of secrets) world.write(path, 'marker');
  symlinkSync(world.path('dotfiles/npmrc'), join(world.home, '.npmrc'));
  const commit = `git ${AUTHOR.join(' ')}`;
  const can = [
    ...['grep committed .envrc', 'grep old .env.test', 'grep old vault/a', 'test -z "$(git status --porcelain)"'],
    `echo >junk && echo >>src/main.c && ${commit} stash -u && test ! -e junk && ${commit} stash pop`,
    'git clean -fd && test ! -e junk',
    `git add -A && ${commit} commit -am work`,
    'git mv src/main.c dotfiles/main.c',
  ];
  const cannot = [...secrets.map((path) => `grep marker '${path}'`), 'git add -f .env', `${commit} stash --all`];
  await expectAccess(world, { can, cannot }, { settings: { hidden: [world.path('vault')] } });
  expect(git(world, 'show', '--name-only', '--format=')).toBe('src/main.c\n');
  expect(secrets.map((path) => world.read(path))).toEqual(secrets.map(() => 'marker'));
});

test("a repository that an agent has planted shows no other repository's files", async () => {
  const other = repository({ '.env': 'marker' });
  const world = new World({ 'a/.env': 'x', 'a/.git': `gitdir: ${other.path('.git')}\n` });
  await expectAccess(world, { cannot: ['grep marker a/.env'] });
});

test('what git includes, and the hooks that any of its files name, cannot be changed', async () => {
  const world = repository({
    '.gitconfig': '[includeIf "onbranch:x]"] PATH = "conf/a b" ; comment\r\n',
    'conf/a b': '[core]\n\thooksPath = team-hooks # comment\n[other]\n\tpath = ../src/main.c\n',
    '.git/modules/library/HEAD': '',
    '.git/modules/library/config': '[core]\nworktree = ../../../src\n',
  });
  git(world, 'config', 'include.path', '../.gitconfig');
  for (const path of ['team-hooks', '.githooks', 'src/.githooks']) mkdirSync(world.path(path));
  world.write('../home/.gitconfig', '[include]\npath = ~/more\n');
  world.write('../home/more', '[core]\nhooksPath = .githooks\n');
  const hooks = ['team-hooks', '.githooks', 'src/.githooks'].map((path) => `mkdir -p ${path}; echo >${path}/pre-push`);
  const cannot = ['echo >.gitconfig', 'echo >"conf/a b"', ...hooks];
  await expectAccess(world, { cannot, can: ['git log', 'echo >src/main.c'] });
});

test('a secret in a directory of its own stays hidden when it is rotated, and a shared directory is shown', async () => {
  const world = new World({ '../home/keys/a': 'old', '../home/mixed/b': 'old', '../home/mixed/notes': 'notes' });
  const hiddenPaths = ['keys/a', 'mixed/b'].map((path) => join(world.home, path));
  const sandbox = start(world, ['sh', '-c', 'echo ready; cat; cat ~/keys/a ~/mixed/*'], {
    hiddenPaths,
    settings: { readable: [world.home] },
  });
  await until(() => sandbox.stdout);
  renameSync(world.write('../draft', 'new'), hiddenPaths[0]);
  expect((await sandbox.finish()).stdout).toBe('ready\nnotes');
});

if (IS_SRT) {
  test.each([
    ['for a pattern', { 'a [b]/.env': 'marker' }, {}],
    ['cannot do `egress: {mode: off}`', {}, { isIsolated: false }],
    ['cannot do `sandbox.ports`', {}, { ports: [3000] }],
  ])('srt refuses a launch, and says "%s"', (why, files, options) => {
    expect(() => previewSandbox(...request(new World(files), ['true'], options))).toThrow(why);
  });
}

test('a home that is shown is read-only, the logs of npm and claude included', async () => {
  const logs = ['.npm/_logs/a', '.claude/debug/a'].map((path) => `../home/${path}`);
  const world = new World(Object.fromEntries(logs.map((path) => [path, 'text'])));
  const access = { can: logs.map((path) => `cat ${path}`), cannot: logs.map((path) => `echo >${path}`) };
  await expectAccess(world, access, { settings: { readable: [world.home] } });
});

test('a preview changes nothing', () => {
  const world = repository({ '.env': '' });
  const before = readdirSync(world.base, { recursive: true });
  const { mounts } = previewSandbox(...request(world, ['true'], { agent: { id: 'claude' } }));
  expect(mounts).toContainEqual({ path: world.path('.env'), exposure: 'hidden', why: 'a `.env` file' });
  expect(readdirSync(world.base, { recursive: true })).toEqual(before);
});

test('exit codes are those of a direct launch', async () => {
  const world = new World({ 'not-executable': '', 'a=b': '#!/bin/sh\nexit 9\n' });
  chmodSync(world.path('a=b'), 0o755);
  const commands = [['sh', '-c', 'exit 7'], ['no-such-program'], ['./not-executable'], ['./a=b', 'true']];
  const codes = [];
  for (const argv of commands) codes.push((await run(world, argv)).code);
  expect(codes).toEqual([7, 127, 126, 9]);
});

test('programs and TMPDIR still work when they lie in a directory that is replaced', async () => {
  const world = new World({ '../tools/bin/tool': '#!/bin/sh\necho >"$TMPDIR/file"\n' });
  chmodSync(world.path('../tools/bin/tool'), 0o755);
  mkdirSync(world.path('../temp'));
  symlinkSync(world.path('../tools'), world.path('../run/current'));
  const env = { PATH: `${world.path('../run/current/bin')}:/usr/bin:/bin`, TMPDIR: world.path('../temp') };
  await expectAccess(world, { can: ['tool'] }, { env });
  expect(readdirSync(env.TMPDIR)).toEqual([]);
});

testWith(...BACKEND_NEEDS, 'perl')('the ioctls that type into a terminal are refused, and others are not', async () => {
  const world = new World();
  const script =
    'for (0x5412, 0x541c, 0x5413) { $b = "x" x 8; ioctl(STDIN, $_, $b); print $!{EPERM} ? "no " : "yes " }';
  expect((await world.spawn(['perl', '-e', script]).done).stdout).toBe('yes yes yes ');
  expect((await run(world, ['perl', '-e', script])).stdout).toBe('no no yes ');
});

testWith(...BACKEND_NEEDS, 'perl')('no call makes a user namespace', async () => {
  const [clone, unshare] = { x64: [56, 272], arm64: [220, 97] }[process.arch];
  const calls = [`${clone}, 0x10000011, 0, 0, 0, 0`, `${unshare}, 0x10000000`, '435, 0, 0', `${unshare}, 0x400`];
  const script = calls.map((call) => `print syscall(${call}) < 0 ? "$!\\n" : "done\\n";`).join('');
  expect((await run(new World(), ['perl', '-e', script])).stdout).toBe(
    'Operation not permitted\nOperation not permitted\nFunction not implemented\ndone\n',
  );
});
