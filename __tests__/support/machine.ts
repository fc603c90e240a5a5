// A real systemd, as PID 1 of namespaces of its own. Its root is an unprivileged user outside, it sees /usr
// read-only, and it has its own /etc and /run, so no account is added and nothing reaches the real init.
import { spawnSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmdirSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { FIXED_LIBRARIES, installAt } from './installation.ts';
import { ROOT_USER } from './needs.ts';
import { ROOT, until, World } from './world.ts';

const SYSTEMD = ['/usr/lib/systemd/systemd', '/lib/systemd/systemd'].find((path) => existsSync(path));
const CGROUPS = ['/sys/fs/cgroup', '/sys/fs/cgroup/unified'].find((path) => existsSync(join(path, 'cgroup.procs')));

/** Whatever means something in a unit file, a plist or a shell. */
export const AWKWARD = `a "b" 'c' %h $HOME \${x} \\n; <&> é日本`;

/** Id 0 inside is this id outside. */
const OUTER_ID = 1_900_000;
const IDS = { root: 0, bernstein: 900, alice: 1001, mallory: 1002 };
const MODULES = realpathSync(join(ROOT, 'node_modules'));
const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib64', '/sys'];
/** What the command needs from outside both those folders and its own. */
const ELSEWHERE = [MODULES, ...FIXED_LIBRARIES].filter(
  (path) => ![...SYSTEM, ROOT].some((folder) => path.startsWith(join(folder, '/'))),
);
const PATH = '/usr/sbin:/usr/bin:/sbin:/bin';
const UNPRIVILEGED = ['setpriv', `--reuid=${OUTER_ID}`, `--regid=${OUTER_ID}`, '--clear-groups'];

const succeeds = (program, ...args) => spawnSync(program, args, { env: { PATH } }).status === 0;

export const MACHINE_NEEDS = [
  ROOT_USER,
  ...['bwrap', 'nsenter'],
  { what: 'systemd', met: SYSTEMD },
  { what: 'a writable cgroup v2', met: CGROUPS && succeeds('test', '-w', CGROUPS) },
  {
    what: 'user namespaces',
    met: succeeds('unshare', '--mount', ...UNPRIVILEGED, 'unshare', '-r', '--pid', '--fork', '--mount-proc', 'true'),
  },
];

/** Node and the package are installed at an awkward path. The accounts are those of fixtures/services/boot.sh. */
export class Machine {
  /** Node loads no package from a path with a backslash. */
  static PREFIX = `/opt/${AWKWARD.replace('\\', '')}`;
  #world = new World({}, { env: { PATH } });
  #cgroup = join(CGROUPS, basename(this.#world.base));
  #sandbox;
  #init;

  async boot() {
    const world = this.#world;
    for (const path of [world.base, world.project]) chmodSync(path, 0o755);
    mkdirSync(this.#cgroup);
    await world.spawn(['chown', '-R', `${OUTER_ID}:${OUTER_ID}`, this.#cgroup]).done;

    this.#sandbox = world.spawn(
      [
        ...installAt(world.project).prefix,
        ...UNPRIVILEGED,
        ...['unshare', '--user', 'sh', '-ec', 'echo; read _; exec "$@" 3>&1', 'sh'],
        ...[...this.#bwrap(), `${Machine.PREFIX}/package/fixtures/services/boot.sh`, SYSTEMD],
      ],
      { input: null },
    );
    const { pid, child } = this.#sandbox;
    await until(() => this.#output() !== '', 'the user namespace');
    for (const map of ['uid_map', 'gid_map']) writeFileSync(`/proc/${pid}/${map}`, `0 ${OUTER_ID} 65536`);
    writeFileSync(join(this.#cgroup, 'cgroup.procs'), String(pid));
    child.stdin.end('\n');
    this.#init = await until(() => /"child-pid": (\d+)/.exec(this.#output())?.[1], 'PID 1');
    await until(() => this.#output() && existsSync(this.path('/run/systemd/private')), 'systemd to listen');
  }

  #bwrap() {
    return [
      ...['bwrap', '--unshare-pid', '--unshare-net', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup'],
      ...['--cap-add', 'ALL', '--as-pid-1', '--die-with-parent', '--info-fd', '3', '--chdir', '/'],
      // Not the whole root: a second /proc would let bubblewrap work under restrictions that break it on a real machine.
      ...SYSTEM.flatMap((path) => ['--ro-bind-try', path, path]),
      ...['--proc', '/proc', '--dev', '/dev', '--bind', this.#cgroup, '/sys/fs/cgroup'],
      ...['/etc', '/run', '/home', '/opt', '/srv', '/var', '/var/lib'].flatMap((path) => ['--tmpfs', path]),
      ...['/tmp', '/var/tmp'].flatMap((path) => ['--perms', '1777', '--tmpfs', path]),
      ...['--dir', Machine.PREFIX, '--ro-bind', this.#world.project, Machine.PREFIX],
      ...ELSEWHERE.flatMap((path) => ['--dir', dirname(path), '--ro-bind', path, path]),
    ];
  }

  #output() {
    const { child, stdout, stderr } = this.#sandbox;
    if (child.exitCode !== null) throw new Error(`the machine did not boot:\n${stdout}${stderr}`);
    return stdout;
  }

  /** Where this process finds one of the machine's files. */
  path(path) {
    return `/proc/${this.#init}/root${path}`;
  }

  read(path) {
    return readFileSync(this.path(path), 'utf8');
  }

  /** Starts a shell script as one of the accounts. `bs` is the command, and `$1`… are `args`. */
  start(user, script, { args = [], env = {} } = {}) {
    const login = {
      HOME: user === 'bernstein' ? '/var/lib/bernstein' : `/home/${user}`,
      XDG_RUNTIME_DIR: user === 'bernstein' ? undefined : `/run/user/${IDS[user]}`,
      PREFIX: Machine.PREFIX,
    };
    const bs = 'bs() { "$PREFIX/bin/node" "$PREFIX/package/bin/bernstein-supervisor.js" "$@"; }';
    return this.#world.spawn(
      [
        ...['nsenter', '--all', `--target=${this.#init}`],
        ...['setpriv', `--reuid=${user}`, `--regid=${user}`, '--init-groups'],
        ...['sh', '-ec', `${bs}\n${script}`, 'sh', ...args],
      ],
      { env: { ...login, ...env } },
    );
  }

  /** Runs a script, which must succeed, and returns its trimmed stdout. */
  async ok(user, script, options) {
    const { code, stdout, stderr } = await this.start(user, script, options).done;
    if (code === 0) return stdout.trim();
    throw new Error(`\`${script}\` exited with ${code}:\n${stdout}${stderr}\n${this.read('/run/services.log')}`);
  }

  /** The death of PID 1 ends every process of the machine. */
  async close() {
    if (this.#init && this.#sandbox.child.exitCode === null) process.kill(Number(this.#init), 'SIGKILL');
    await this.#world.close();
    if (!existsSync(this.#cgroup)) return;
    await until(() => readFileSync(join(this.#cgroup, 'cgroup.events'), 'utf8').includes('populated 0'));
    removeCgroup(this.#cgroup);
  }
}

function removeCgroup(path) {
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    if (entry.isDirectory()) removeCgroup(join(path, entry.name));
  }
  rmdirSync(path);
}
