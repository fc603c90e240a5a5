import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Variables } from '../../common/environment.ts';
import { RefusedError } from '../../common/errors.ts';
import { findProgram } from '../../system/find-program.ts';
import { isHangUpIgnored } from '../../system/hang-up.ts';
import { makeFifo } from '../../system/pipe.ts';
import { readProc } from '../../system/processes.ts';
import { coverOf, exposureAt, type Mount, type MountTable, mountAbove, sortedMounts } from '../mount-table.ts';
import { upwardFrom } from '../paths.ts';
import type { SandboxedCommand, SandboxPlan } from '../types.ts';
import { LIBRARY_LOADERS } from '../variables.ts';
import type { Backend, Wrapped } from './backend.ts';
import { backendPath, backendProgram } from './program.ts';
import { systemCallFilter } from './seccomp.ts';

/** Any of these would kill bwrap, and with it the agent, at once. So bwrap holds them blocked and the agent does not. */
const SIGNALS = 'HUP,INT,QUIT,TERM,USR1,USR2';

/** The shell that opens the filter, and bwrap, set these. */
const ADDED_ON_THE_WAY = ['PWD', 'OLDPWD', 'SHLVL', '_'];

/** bwrap reads the whole mount table for each bind, and takes 9,000 arguments. Past these, a helper is quicker. */
const MAX_COVERS = 120;
const MAX_PINS = 200;

export const bwrap: Backend = {
  enforces: [],
  egress: 'by default',
  leaseBy: 'loopback',
  showsMachine: true,
  wrap,
  findAgent: (started) => firstChild(firstChild(started)),
};

function wrap(table: MountTable, plan: SandboxPlan, command: SandboxedCommand): Wrapped {
  const { cwd, env, hostEnv } = command;
  const [filter, gate] = [join(table.scratch.path, 'seccomp.bpf'), join(table.scratch.path, 'gate')];
  const { pins, mounts, covers } = divide(table);
  let holds = Number(covers.length > 0) + Number(plan.isIsolated === true);
  const isGated = holds > 0;
  const loaders = setAside(env);
  const argv = [
    // The gate is open for writing too, or the runner's death would end the wait as well.
    ...['/bin/sh', '-c', `exec "$@" 9<"$0"/seccomp.bpf${isGated ? ' 8<>"$0"/gate' : ''}`, table.scratch.path],
    ...['/usr/bin/env', `--block-signal=${SIGNALS}`, backendProgram('bwrap', hostEnv, table)],
    ...['--unshare-pid', '--unshare-ipc', '--die-with-parent', '--cap-drop', 'ALL', '--seccomp', '9'],
    ...(plan.isIsolated ? ['--unshare-net'] : []),
    ...(isGated ? ['--block-fd', '8'] : []),
    ...mounts.flatMap(([path, mount]) => [...pinned(path, pins.get(path)), ...mountArguments(path, mount)]),
    ...[...table.links].flatMap(([path, target]) =>
      exposureAt(table, path) === 'fresh' ? ['--symlink', target, path] : [],
    ),
    ...['--remount-ro', '/', '--chdir', cwd, '--', ...limitProcesses(table, plan, command)],
    ...['/usr/bin/env', `--default-signal=${SIGNALS}`, ...(isHangUpIgnored() ? ['--ignore-signal=HUP'] : [])],
    ...ADDED_ON_THE_WAY.filter((name) => env[name] === undefined).map((name) => `--unset=${name}`),
    ...loaders.restoring,
    // `env` would take a program with `=` in its path for an assignment, and run its first argument.
    ...(command.argv[0]?.includes('=') || command.argv[0] === '-' ? ['nice', '-n0', '--'] : []),
    ...command.argv,
  ];
  const prepare = () => {
    writeFileSync(filter, systemCallFilter());
    if (isGated) makeFifo(gate);
  };
  const release = () => {
    if (--holds === 0) writeFileSync(gate, '\n', { flag: 'r+' });
  };
  const held = plan.isIsolated ? { findHolder: firstChild, release } : undefined;
  const findInit = (started: number) => onceBuilt(firstChild(started));
  const late = covers.length > 0 ? { covers, release } : undefined;
  return { argv, backendEnv: loaders.backendEnv, prepare, findInit, held, late };
}

/** The loaders travel under other names. `restoring` ends the options of the `env` inside, and holds no value. */
function setAside(env: Variables) {
  const loaders = Object.entries(env).filter(([name]) => LIBRARY_LOADERS.includes(name));
  const moved = loaders.flatMap(([name, value]) => [
    [name, ''],
    [`BERNSTEIN_${name}`, value],
  ]);
  const unset = loaders.map(([name]) => `--unset=BERNSTEIN_${name}`);
  const assigned = loaders.map(([name]) => `${name}=\${BERNSTEIN_${name}}`);
  return {
    backendEnv: Object.fromEntries(moved),
    restoring: loaders.length > 0 ? [...unset, `--split-string=-- ${assigned.join(' ')}`] : ['--'],
  };
}

/** What bwrap mounts, with the pins by the mount that they lie in, and what is left to the helper. */
function divide(table: MountTable) {
  const parents = new Set([...table.mounts.keys()].flatMap((path) => upwardFrom(dirname(path))));
  const leaves = sortedMounts(table).filter(([path, { whenGone }]) => whenGone && !parents.has(path));
  const late = new Map(leaves.length > MAX_COVERS ? leaves : []);
  const all = [...table.pins].filter((path) => exposureAt(table, path) === 'writable' && !table.mounts.has(path));
  // The work tree's own come first: a pin of the helper's is a boundary to `rename`, which matters less in `.git`.
  const ranked = all.sort().sort((a, b) => Number(a.includes('/.git/')) - Number(b.includes('/.git/')));
  const pins = new Map<string, string[]>();
  for (const pin of ranked.slice(0, MAX_PINS)) {
    const [top = '/'] = mountAbove(table, pin) ?? [];
    pins.set(top, [pin, ...(pins.get(top) ?? [])]);
  }
  const covers = [
    ...ranked.slice(MAX_PINS).map((path) => ({ path, writable: true })),
    ...[...late].map(([path, mount]) => coverOf(path, mount)),
  ];
  return { pins, mounts: sortedMounts(table).filter(([path]) => !late.has(path)), covers };
}

/**
 * A directory cannot be renamed while it is a mount point anywhere in the namespace. These are, in a first mount of
 * `top` that the real one then covers, so files can still be moved into and out of them. `pins` has the deepest first.
 */
function pinned(top: string, pins: readonly string[] = []): string[] {
  return pins.length === 0 ? [] : ['--bind', top, top, ...pins.flatMap((pin) => ['--tmpfs', pin])];
}

export function mountArguments(path: string, { exposure, source = path }: Mount): string[] {
  if (exposure === 'writable' || exposure === 'private') return ['--bind', source, path];
  if (exposure === 'device') return ['--dev-bind', source, path];
  if (exposure !== 'fresh') return ['--ro-bind', source, path];
  if (path === '/') return [];
  return [{ '/proc': '--proc', '/dev': '--dev' }[path] ?? '--tmpfs', path];
}

/** Set inside the user namespace, the limit counts this sandbox alone. */
function limitProcesses(table: MountTable, { processes }: SandboxPlan, { hostEnv }: SandboxedCommand): string[] {
  if (processes === undefined) return [];
  if (process.getuid?.() === 0) {
    throw new RefusedError("bwrap cannot enforce `sandbox.processes`: Linux does not limit root's processes", {
      hint: 'launch as an ordinary user, or in a container',
    });
  }
  const prlimit = findProgram('prlimit', backendPath(hostEnv, table));
  if (prlimit !== undefined) return [prlimit, `--nproc=${processes}`, '--'];
  throw new RefusedError('`sandbox.processes` needs `prlimit`, which is not on PATH', { hint: 'install util-linux' });
}

/** bwrap's first process gives up its capabilities once it has made the last mount. */
export function onceBuilt(init: number | undefined): number | undefined {
  return /^CapEff:\s*0+$/m.test(readProc(`${init}/status`) ?? '') ? init : undefined;
}

function firstChild(pid: number | undefined): number | undefined {
  return Number.parseInt(readProc(`${pid}/task/${pid}/children`) ?? '', 10) || undefined;
}
