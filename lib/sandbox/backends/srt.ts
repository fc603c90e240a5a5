// Anthropic's sandbox-runtime. It only allows and denies paths, so whatever the layout would mount elsewhere is reached
// where it really is: by a link in the private home, or by a variable.
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, relative } from 'node:path';
import type { Variables } from '../../common/environment.ts';
import { RefusedError } from '../../common/errors.ts';
import { homeDirectory } from '../../system/home.ts';
import { IS_LINUX } from '../../system/processes.ts';
import { type Exposure, exposureAt, isWritable, type MountTable, mountAbove, sortedMounts } from '../mount-table.ts';
import { entriesIn, follow, realPaths } from '../paths.ts';
import type { SandboxedCommand, SandboxPlan } from '../types.ts';
import type { Backend, Wrapped } from './backend.ts';
import { backendPath, backendProgram } from './program.ts';
import { leadingVariables, leadingVariablesIn, writeClients } from './srt-clients.ts';
import { linuxAdditions } from './srt-linux.ts';
import { KEPT_FROM_SRT, startScript } from './srt-start.ts';

const OF_MACOS = ['/System', '/Library', '/Applications', '/private'];
const SHARED_ON_MACOS = [
  '/System/Volumes/Data/Users',
  '/private/tmp',
  '/private/var/tmp',
  '/private/var/folders',
  '/private/var/root',
];

/** srt lets every sandbox write these, and the second list in the home directory. */
const SHARED_TEMPORARY = '/tmp/claude';
const SHARED_IN_HOME = ['.npm/_logs', '.claude/debug'];

/** On Linux each becomes several of bwrap's 9,000 arguments. */
const MAX_DENIED = 1000;

/**
 * srt starts away from the project, since it plants stand-ins in its working directory. It exits with 0 when it is
 * interrupted, which would pass for success. So this shell ends by the signal.
 */
const AROUND = `cd "$0" || exit; exec 9<&0; "$@" <&9 9<&- & srt=$!
for name in HUP INT QUIT TERM; do trap "kill $srt; wait $srt; trap - $name; kill -$name $$" $name; done 2>/dev/null
trap : USR1 USR2; while wait $srt; code=$?; kill -0 $srt 2>/dev/null; do :; done; exit $code`;

export const srt: Backend = {
  enforces: [],
  egress: 'by default',
  takesProxy: true,
  handsDown: leadingVariablesIn,
  leaseBy: 'socket',
  showsMachine: true,
  linksInHome: true,
  wrap,
};

function wrap(table: MountTable, plan: SandboxPlan, command: SandboxedCommand): Wrapped {
  const { env, hostEnv, proxy = { port: 0, password: '' } } = command;
  requirePossible(plan);
  const { temporary, shown, path: scratch } = table.scratch;
  const program = backendProgram('srt', hostEnv, table);
  const linux = IS_LINUX ? linuxAdditions(table, hostEnv, SHARED_TEMPORARY) : undefined;
  const [file, leaseSocket] = [join(scratch, 'srt.json'), join(plan.leaseDirectory ?? '', 'lease.sock')];
  const settings = {
    network: {
      ...{ allowedDomains: [], deniedDomains: [], httpProxyPort: proxy.port, socksProxyPort: proxy.port },
      // Linux cannot tell sockets apart by path. There, as under bwrap, the places for them are hidden.
      ...{ allowAllUnixSockets: IS_LINUX, allowUnixSockets: [leaseSocket] },
      allowLocalBinding: plan.ports.length > 0,
    },
    filesystem: pathRules(table, plan, homeDirectory(hostEnv)),
    allowPty: true,
    bwrapPath: linux?.bwrapPath,
  };
  const argv = [
    ...['/bin/sh', '-c', AROUND, shown, program, '--settings', file, '--'],
    ...['/bin/sh', '-c', 'eval "$BERNSTEIN_START"', 'sh', ...command.argv],
  ];
  const moved = movedVariables(table, env, leaseSocket);
  const backendEnv = {
    ...Object.fromEntries(KEPT_FROM_SRT.filter((name) => name in env).map((name) => [name, ''])),
    PATH: backendPath(hostEnv, table),
    TMPDIR: temporary,
    BERNSTEIN_START: startScript(command, moved, proxy.password),
  };
  const prepare = () => {
    mkdirSync(temporary, 0o700);
    writeFileSync(file, JSON.stringify(settings));
    writeClients(join(shown, 'bin'), env);
    linux?.prepare();
  };
  const findInit = linux?.findInit ?? ((started: number) => started);
  return { argv, backendEnv, prepare, furnished: withLinksForMounts(table), findInit, killInit: linux?.killInit };
}

/** The variables that have to name another place. */
function movedVariables(table: MountTable, env: Variables, leaseSocket: string): Variables {
  const { shown, temporary } = table.scratch;
  const moved = Object.entries(env).flatMap(([name, value]) => {
    if (!/^[a-z_]\w*$/i.test(name) || !isAbsolute(value) || value.includes(delimiter)) return [];
    const place = name === 'BERNSTEIN_HUB_URL' ? leaseSocket : placeOf(table, value);
    return place === value ? [] : [[name, place]];
  });
  // A link in a directory that is denied leads nowhere.
  const directories = (env.PATH?.split(delimiter) ?? []).map((path) =>
    isAbsolute(path) && dirname(path) !== '/' && exposureAt(table, path) === 'fresh' ? follow(path).real : path,
  );
  return {
    ...Object.fromEntries(moved),
    ...leadingVariables(join(shown, 'bin'), directories, env),
    GIT_CONFIG_GLOBAL: join(shown, 'gitconfig'),
    TMPDIR: temporary,
  };
}

function requirePossible({ isIsolated, processes, ports }: SandboxPlan): void {
  const [setting] = [
    ...(isIsolated ? [] : ['egress: {mode: off}']),
    ...(processes === undefined ? [] : ['sandbox.processes']),
    ...(IS_LINUX && ports.length > 0 ? ['sandbox.ports'] : []),
  ];
  if (setting)
    throw new RefusedError(`the \`srt\` sandbox cannot do \`${setting}\``, {
      hint: 'take the setting out, or use another backend',
    });
}

/** srt shows all that it is not told to deny, so everything at the top is denied that the layout does not show. */
function pathRules(table: MountTable, { leaseDirectory }: SandboxPlan, home: string) {
  const mounts = sortedMounts(table);
  const mountsOf = (exposures: Exposure[]) => mounts.filter(([, { exposure }]) => exposures.includes(exposure));
  const placesOf = (...exposures: Exposure[]) => mountsOf(exposures).map(([path, { source = path }]) => source);
  const pathsOf = (...exposures: Exposure[]) => mountsOf(exposures).map(([path]) => path);
  const top = entriesIn('/').flatMap((entry) => (entry.isSymbolicLink() ? [] : `/${entry.name}`));
  const own = ['/', '/proc', '/dev', ...(IS_LINUX ? [] : OF_MACOS)];
  const unshown = [
    ...top.filter((path) => exposureAt(table, path) === 'fresh'),
    ...pathsOf('fresh', 'private', 'hidden'),
  ];
  const writable = [...placesOf('writable', 'private', 'device'), table.scratch.temporary];
  const isInWritable = (path: string) => exposureAt(table, dirname(path)) === 'writable';
  const shared = [SHARED_TEMPORARY, ...SHARED_IN_HOME.map((path) => join(home, path))].map((path) => follow(path).real);
  const unshared = shared.filter((path) => !isWritable(table, path));
  // On Linux srt would put a file in the place of one that is absent, and the keeper covers what is made later.
  const worktrees = pathsOf('readonly').flatMap((path) =>
    basename(path) === 'commondir' ? join(dirname(path), 'worktrees') : [],
  );
  const later = IS_LINUX ? [] : [...table.absent, ...worktrees];
  const rules = {
    denyRead: [...new Set([...unshown.filter((path) => !own.includes(path)), ...realPaths(SHARED_ON_MACOS)])],
    allowRead: [...placesOf('readonly'), ...writable, ...(leaseDirectory ? [leaseDirectory] : [])],
    allowWrite: writable,
    denyWrite: [...pathsOf('readonly', 'replaced', 'hidden').filter(isInWritable), ...unshared, ...later],
  };
  const denied = rules.denyRead.length + rules.denyWrite.length;
  if (IS_LINUX && denied > MAX_DENIED) {
    throw new RefusedError(
      `the \`srt\` sandbox takes ${MAX_DENIED} paths to hide or protect, and this launch has ${denied}`,
      {
        hint: 'use bwrap',
      },
    );
  }
  const pattern = Object.values(rules)
    .flat()
    .find((path) => /[*?[\]]/.test(path));
  if (pattern === undefined) return rules;
  throw new RefusedError(`the \`srt\` sandbox would take the path \`${pattern}\` for a pattern`, {
    hint: 'rename it, or use another backend',
  });
}

/** Where the host has what the layout shows at `path`. */
function placeOf(table: MountTable, path: string): string {
  const [top = '/', { source = top, exposure } = {}] = mountAbove(table, path) ?? [];
  return source === top || exposure === 'hidden' || exposure === 'replaced' ? path : join(source, relative(top, path));
}

/** The private directories alone, each with a link for whatever would be mounted in it. */
function withLinksForMounts(table: MountTable): MountTable {
  const isPrivate = (path: string) => exposureAt(table, path) === 'private';
  const mounted = [...table.mounts.keys()].filter(
    (path) => path !== '/' && isPrivate(dirname(path)) && exposureAt(table, path) !== 'fresh',
  );
  const named = [...table.links].filter(([path]) => isPrivate(dirname(path)));
  const links = [...mounted.map((path) => [path, path] as const), ...named].map(
    ([path, target]) => [path, placeOf(table, target)] as const,
  );
  return { ...table, mounts: new Map([...table.mounts].filter(([path]) => isPrivate(path))), links: new Map(links) };
}
