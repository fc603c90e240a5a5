// Living in a sandbox, through the real command, as a user who is not root and with only loopback for a network.
import { chmodSync, cpSync, mkdirSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { afterEach, expect } from '@jest/globals';
import fc from 'fast-check';
import { BACKEND, BACKEND_NEEDS, IS_SRT, TO_BACKEND } from '../support/backend.ts';
import { ROOT_USER, testWith } from '../support/needs.ts';
import { ask, asOrdinaryUser, git, repository, SHELL } from '../support/sandbox.ts';
import { closeWorlds, fixture, until, World } from '../support/world.ts';

afterEach(closeWorlds);

const NEEDS = [...BACKEND_NEEDS, 'git', 'setpriv', 'ip', ROOT_USER];
const test = testWith(...NEEDS);
const RUN = ['run', '--sandbox', BACKEND];
const OFFLINE = ['unshare', '--net', 'sh', '-ec', 'PATH=$PATH:/usr/sbin ip link set lo up; exec "$@"', 'sh'];

/** Hands the world over. `before` is a command that root runs first, in the user's own mount namespace. */
function user(world, before = ':') {
  const showSrt = IS_SRT ? installSrt(world) : ':';
  const { prefix, command } = asOrdinaryUser(world);
  const setUp = ['unshare', '--mount', 'sh', '-ec', `${showSrt}; ${before}; exec "$@"`, 'sh'];
  // The installation is mounted first, since `before` may cover where it comes from.
  const at = prefix.indexOf('setpriv');
  const asUser = [...OFFLINE, ...prefix.slice(0, at), ...setUp, ...prefix.slice(at)];
  const spawn = (argv, options) => world.spawn([...asUser, ...argv], options);
  const start = (args, options) => spawn([...command, ...args], options);
  const sh = (script, options) => spawn(['sh', '-ec', script], options).done;
  const inside = (script, flags = [], options = {}) =>
    start([...RUN, ...flags, '--', 'sh', '-ec', script], options).done;
  return { spawn, start, sh, inside, command };
}

/** It may be in root's home. This gives the command that shows it to the user. */
function installSrt(world) {
  const [from, to] = [dirname(TO_BACKEND.slice(1)), world.path('../installation/srt/node_modules')];
  mkdirSync(to, { recursive: true });
  world.env.PATH = `${world.path('../installation/bin')}:${world.env.PATH}:${to}/.bin`;
  return `mount --bind '${from}' '${to}'`;
}

function twin() {
  const world = new World({
    'src/main.c': '',
    'apps/web/page': '',
    '.env.test': 'committed\n',
    '.gitignore': 'node_modules\n.venv\n.env\nremote.git\n',
    'package.json': '{"name":"pay"}\n',
    '.husky/commit-msg': 'printf "\\nChecked: yes\\n" >>"$1"\n',
    '.husky/_/.gitignore': '*',
    '../own/package/package.json': { name: 'own', version: '1.0.0' },
    '../own/package/index.js': '',
    // Under srt 127.0.0.1 is beyond the proxy.
    '../home/.npmrc': `registry=http://${IS_SRT ? 'localhost' : '127.0.0.1'}:4873/\n`,
    '../home/.gitconfig': '[user]\nname = Ada\nemail = ada@example.invalid\n[init]\ndefaultBranch = main\n',
  });
  chmodSync(world.write('.husky/_/commit-msg', '#!/bin/sh\nexec sh "$(dirname "$0")/../commit-msg" "$@"\n'), 0o755);
  for (const name of ['chores.sh', 'registry.cjs']) cpSync(fixture(`sandbox/${name}`), world.path(name));
  return world;
}

const SET_UP = `export GIT_AUTHOR_DATE=2019-01-01T00:00:00Z GIT_COMMITTER_DATE=2019-01-01T00:00:00Z
  tar -C ../own --sort=name --mtime=@0 -czf own.tgz package
  git init -q ../library; git -C ../library commit -q --allow-empty -m library
  git init -q; git add .; git -c protocol.file.allow=always submodule -q add ../library vendor/library
  git commit -qm start; git tag before-policy
  echo 'goal: pay' >bernstein.yaml; git add .; git commit -qm policy
  git init -q --bare remote.git; git remote add origin "$PWD/remote.git"; git config core.hooksPath .husky/_
  git worktree add -q ../elsewhere
  echo SECRET=marker | tee .env apps/web/.env >.env.local`;

const STATE = `git for-each-ref; git status --porcelain --ignored | grep -v .sdd; git ls-files --stage; git stash list
  git worktree list | wc -l; git -C ../elsewhere status --porcelain; git submodule status; git fsck --no-dangling
  ls -A .git .git/modules/vendor/library; cat .env .env.local package.json .git/info/exclude`;

testWith(...NEEDS, 'npm', 'python3')(
  'chores have the same outcome inside as outside, and leave the same repository',
  async () => {
    const [outside, inside] = await Promise.all(
      [false, true].map(async (isInside) => {
        const world = twin();
        const { sh, spawn, start } = user(world);
        expect(await sh(SET_UP)).toMatchObject({ code: 0 });
        const [argv, options] = [['sh', '../../chores.sh'], { cwd: world.path('apps/web') }];
        const { stdout, stderr } = await (isInside ? start([...RUN, '--', ...argv], options) : spawn(argv, options))
          .done;
        return { stdout, stderr, state: await sh(STATE) };
      }),
    );
    expect(outside.stderr).toBe('');
    expect(outside.stdout).toMatch(/^(0 .*\n){16}$/);
    expect(inside).toEqual(outside);
  },
  180_000,
);

test('secrets at random places in home cannot be read, even those made after the launch', async () => {
  const usual = ['.config', '.local', 'share', '.cache', '.claude', '.codex', '.cargo', 'src', '.npm', 'state'];
  const name = fc.oneof(fc.constantFrom(...usual), fc.stringMatching(/^\.?[a-z]{1,6}$/));
  const random = fc.sample(fc.array(name, { maxLength: 4 }), { numRuns: 200, seed: 15 });
  const known = ['.bashrc', '.bash_history', '.config/sops/age/keys.txt', 'src/other/.env', '.claude/history.jsonl'];
  const world = new World({ '../other/.env': 'marker' });
  for (const path of [...known, ...random.map((names, index) => join(...names, `secret-${index}`))]) {
    world.write(join(world.home, path), 'marker');
  }
  mkdirSync(join(world.home, 'src/pay/.bernstein'), { recursive: true });
  chmodSync(world.write('../home/.local/bin/claude', `#!/bin/sh\n${SHELL[2]}\n`), 0o755);
  world.env.PATH += `:${world.home}/.local/bin`;
  const { start, sh } = user(world);
  const search = `grep -Rls marker ${world.base} --exclude-dir=installation --exclude-dir=bernstein | wc -l`;
  expect((await sh(search)).stdout).toBe('206\n');

  const claude = start([...RUN, '--', 'claude'], { cwd: join(world.home, 'src/pay'), input: null });
  expect(await ask(claude, search)).toBe('0\n');
  await sh('mkdir ~/.aws; echo marker >~/.aws/credentials');
  expect(await ask(claude, search)).toBe('0\n');
  expect(await ask(claude, 'echo {} >~/.claude/settings.json && mkdir -p ~/.gemini/tmp ~/.copilot')).toBe('');
  expect(world.exists('../home/.claude/settings.json')).toBe(false);
});

test("what the host replaces is covered again, and the host's `git clean -fdx` stops the agent", async () => {
  const world = repository({ 'bernstein.yaml': 'goal: pay\n' });
  world.write('.env', 'marker=1');
  const { start, sh } = user(world);
  const agent = start([...RUN, '--', ...SHELL], { input: null });
  const isCovered = async () =>
    (await ask(agent, '! grep marker .env && ! test -w .git/config && ! test -w .sdd')) === '';
  expect(await isCovered()).toBe(true);
  for (const script of [
    'sed -i s/1/2/ .env',
    'git config user.name A; git config user.email a@b',
    'git stash -u; git stash pop',
  ]) {
    expect(await sh(script)).toMatchObject({ code: 0 });
    await until(isCovered);
  }
  await sh('git clean -fdx');
  expect((await agent.done).stderr).toMatch(/^note: .*the agent was stopped: `.sdd` was removed/s);
});

test('settings work or are refused, and a launch from home is refused', async () => {
  const world = new World({ '../docs/a': '' }, { settings: { sandbox: { writable: ['~/.m2', '/dev/fuse'] } } });
  chmodSync(world.write('claude', '#!/bin/sh\ncat "$2"/a\n'), 0o755);
  const { start, inside } = user(world, 'test -c /dev/fuse');
  expect(await inside('echo >~/.m2/new; test -c /dev/fuse')).toMatchObject({ code: 0, stderr: '' });
  expect(world.exists('../home/.m2/new')).toBe(true);

  const addDir = (flags) => start([...RUN, ...flags, '--', './claude', '--add-dir', '../docs']).done;
  expect(await addDir([])).toMatchObject({ code: 77, stderr: expect.stringContaining('--writable') });
  expect(await addDir(['--writable', '../docs'])).toMatchObject({ code: 0 });
  const fromHome = await inside('true', [], { cwd: world.home });
  expect(fromHome).toMatchObject({ code: 77, stderr: expect.stringContaining('would open the home directory') });
});

testWith(...NEEDS, 'ssh')("ssh accepts root's included settings", async () => {
  const world = new World();
  const plant = "mount -t tmpfs -o mode=755 none /etc/ssh/ssh_config.d; echo 'Port 2222' >/etc/ssh/ssh_config.d/a.conf";
  expect(await user(world, plant).inside('ssh -G host | grep ^port')).toMatchObject({ code: 0, stdout: 'port 2222\n' });
});

test('`sandbox.processes` limits one sandbox, by the lowest value, and is refused where it would not', async () => {
  const world = new World(
    { '.bernstein/profile.yaml': { sandbox: { processes: 20 } } },
    { settings: { sandbox: { processes: 500 } } },
  );
  const script = 'for n in $(seq 100); do sleep 60 & echo $n; done';
  const asRoot = await world.cli([...RUN, '--', 'true'], { env: { PATH: world.env.PATH + TO_BACKEND } });
  if (IS_SRT) return expect(asRoot).toMatchObject({ code: 77, stderr: expect.stringContaining('cannot do') });
  expect(asRoot).toMatchObject({ code: 77, stderr: expect.stringContaining("does not limit root's") });
  const { inside } = user(world);
  for (const { stdout } of await Promise.all([inside(script), inside(script)])) expect(stdout).toMatch(/\n18\n$/);
});

test('600 submodules are all protected, or under srt the launch is refused', async () => {
  const world = repository();
  git(world, 'init', '--bare', '--template=', '../model');
  for (let index = 0; index < 600; index++)
    cpSync(world.path('../model'), world.path(`.git/modules/m/${index}`), { recursive: true });
  const script =
    'n=0; for f in .git/modules/m/*/config .git/modules/m/*/hooks .git/modules/m/*/commondir; do test -w $f || n=$((n+1)); done; echo $n';
  expect(await user(world).inside(script)).toMatchObject(
    IS_SRT
      ? { code: 77, stdout: '', stderr: expect.stringContaining('takes 1000 paths to hide or protect') }
      : { code: 0, stdout: '1800\n', stderr: '' },
  );
  expect(readdirSync(world.path('.git/modules/m/7'))).not.toContain('commondir');
});

test('under nohup the agent ignores a hang-up too', async () => {
  const world = new World();
  const {
    spawn,
    command: [node, bin],
  } = user(world);
  const env = { PATH: `${dirname(node)}:${world.env.PATH}` };
  const { stdout } = await spawn(
    ['nohup', bin, ...RUN, '--', 'sh', '-c', 'kill -HUP $$; exec grep SigBlk /proc/self/status'],
    { env },
  ).done;
  expect(stdout).toMatch(/^SigBlk:\s0+\n$/);
});

test('a dry run, `home` and `doctor` explain the sandbox', async () => {
  const world = repository({ 'bernstein.yaml': 'goal: pay\n' });
  world.write('.env', '');
  const { start, inside } = user(world);
  const output = async (...args) => (await start(args).done).stdout;
  const table = await output(...RUN, '--dry-run', '--', 'true');
  for (const row of [
    `writable +the work tree +${world.project}`,
    'private +the private home +~',
    'hidden +a `.env` file +/',
  ]) {
    expect(table).toMatch(new RegExp(`^${row}`, 'm'));
  }

  const { stderr } = await inside(
    'head -c 2000000 /dev/zero >~/big; chmod -w ~; echo >>bernstein.yaml; echo >.mcp.json',
  );
  expect(stderr).toMatch(/^note: `.mcp.json` changed .*\n {6}`bernstein.yaml` changed .* trust`\n$/);
  expect(await output('home', 'list')).toMatch(IS_SRT ? /pay +default +srt +2 MB/ : /pay +default +- +2 MB/);
  expect(await output('doctor')).toMatch(/sandboxes: started bwrap.*private homes: 2 MB for this project/s);
  expect(await output('home', 'remove')).toContain('removed');
  expect(JSON.parse(await output('home', 'list', '--all', '--json'))).toEqual([]);
});

test("another program's temporary files and shared memory are out of sight", async () => {
  // srt would show /tmp/claude to every sandbox. The user gets a /tmp of this test's own.
  const world = new World({ '../tmp/claude/file': 'marker' });
  const ownTmp = `mkdir -p ../tmp/${basename(world.base)}; mount --rbind .. ../tmp/${basename(world.base)}
    mount --rbind ../tmp /tmp; cd "$PWD"; exec unshare --ipc sh -ec 'ipcmk -M 1 -p 0666 >/dev/null; exec "$@"' sh "$@"`;
  const { sh, inside } = user(world, ownTmp);
  const look = 'cat /tmp/claude/file 2>/dev/null || true; ipcs -m | grep -c 666 || true';
  expect([(await sh(look)).stdout, (await inside(look)).stdout]).toEqual(['marker1\n', '0\n']);
});

testWith(...NEEDS, 'python3')('a protected file cannot be replaced from a nested namespace', async () => {
  const world = repository();
  cpSync(fixture('sandbox/nested.py'), world.path('nested.py'));
  const before = world.read('.git/config');
  const { stdout, stderr } = await user(world).inside('/usr/bin/python3 nested.py');
  expect([stdout, stderr, world.read('.git/config')]).toEqual(['Operation not permitted\n', '', before]);
});
