import { writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import type { Variables } from '../../common/environment.ts';
import { RefusedError } from '../../common/errors.ts';
import { HOST_PLACES } from '../../rules/credentials/variables.ts';
import { readIfPresent } from '../../system/files.ts';
import { runHelper, runHelperSync } from '../../system/helper-program.ts';
import { makeFifo } from '../../system/pipe.ts';
import { IS_LINUX } from '../../system/processes.ts';
import { exposureAt, type Mount, type MountTable, sortedMounts } from '../mount-table.ts';
import { isWithin } from '../paths.ts';
import type { Container, SandboxedCommand, SandboxPlan } from '../types.ts';
import {
  CACHE_VARIABLES,
  clientVariables,
  FOR_THE_CLIENT,
  LIBRARY_LOADERS,
  TOOLCHAIN_VARIABLES,
} from '../variables.ts';
import type { Backend, Wrapped } from './backend.ts';
import { backendPath, backendProgram } from './program.ts';
import { withoutNesting } from './seccomp.ts';

const CLIENT_TIMEOUT_MS = 30_000;

/** Ctrl-P Ctrl-Q belongs to the agent. */
const NO_DETACH_KEYS = '--detach-keys=';

/** These name places on the host, which an image does not have. */
const OUTSIDE = [...FOR_THE_CLIENT, ...TOOLCHAIN_VARIABLES, ...CACHE_VARIABLES, ...HOST_PLACES, ...LIBRARY_LOADERS];
const OF_THE_HOST = /^(SHELL|TMP|TEMP|PYTHONPATH|NODE_PATH|GIT_SSH|PNPM_HOME|(XDG|CONDA|NVM)_\w+)$/;

/** Docker and Podman, whose clients take the same arguments. */
export const container: Backend = {
  enforces: ['image', 'network'],
  leaseBy: 'socket',
  showsMachine: false,
  drops: (name) => name !== 'HOME' && (OUTSIDE.includes(name) || OF_THE_HOST.test(name)),
  wrap,
};

function wrap(table: MountTable, plan: SandboxPlan, command: SandboxedCommand): Wrapped {
  const { cwd, env, hostEnv, terminal } = command;
  const name = `bernstein-${plan.sessionId.replace(/[^\w.-]/g, '_')}-${basename(table.scratch.path).slice(-6)}`;
  const client = {
    program: backendProgram(plan.backend, hostEnv, table),
    env: clientVariables({ ...hostEnv, PATH: backendPath(hostEnv, table) }),
  };
  const options = [
    ...['--rm', `--name=${name}`, '--init', '--interactive', ...(terminal ? ['--tty'] : [])],
    ...['--read-only', '--cap-drop=ALL', '--security-opt=no-new-privileges', '--log-driver=none'],
    // The runner has given the grace by the time it removes the container.
    '--stop-timeout=0',
    // SELinux would deny every mount unless the user's files were relabelled.
    '--security-opt=label=disable',
    ...(plan.processes === undefined ? [] : [`--pids-limit=${plan.processes}`]),
    `--user=${userInside(plan, client)}`,
    ...filterArguments(plan, client, table),
    ...networkArguments(plan),
    ...mountsOf(table).flatMap(([path, mount]) => mountArgument(path, mount)),
    ...(plan.leaseDirectory === undefined ? [] : [bind(plan.leaseDirectory, dirname(plan.hubUrl), false)]),
    ...Object.keys(env).flatMap((variable) => variableArgument(variable, env)),
    // An image's entrypoint could run something other than the command that was admitted.
    ...[`--workdir=${cwd}`, '--entrypoint=', '--', plan.image ?? '', ...command.argv],
  ];
  const findInit = () => {
    const { stdout } = runHelperSync([client.program, 'inspect', '--format={{.State.Running}} {{.State.Pid}}', name], {
      env: client.env,
      timeoutMs: CLIENT_TIMEOUT_MS,
    });
    return Number(/^true (\d+)/.exec(stdout.toString())?.[1]) || undefined;
  };
  const start = plan.isIsolated
    ? inSteps(client.program, name, options, table)
    : { argv: [client.program, 'run', NO_DETACH_KEYS, ...options] };
  return { ...start, backendEnv: client.env, container: { ...client, name }, findInit };
}

function networkArguments({ isIsolated, network, ports = [] }: SandboxPlan): string[] {
  if (isIsolated) return ['--network=none'];
  const published = network === 'host' || network === 'none' ? [] : ports;
  return [
    ...(network === undefined ? [] : [`--network=${network}`]),
    ...published.map((port) => `--publish=127.0.0.1:${port}:${port}`),
  ];
}

/** Podman's `init` makes the namespaces and starts nothing. The shell waits at a gate between that and `start`. */
function inSteps(program: string, name: string, options: string[], { scratch }: MountTable) {
  const [gate, pidFile] = [join(scratch.path, 'gate'), join(scratch.path, 'pid')];
  const script = `name=$1 gate=$2; shift 2; exec 8<>"$gate"
"$0" create "$@" >/dev/null </dev/null 8<&- && "$0" init "$name" >/dev/null </dev/null 8<&- && read -r go <&8 &&
exec "$0" start --attach --interactive --sig-proxy ${NO_DETACH_KEYS} "$name" 8<&-`;
  return {
    argv: ['/bin/sh', '-c', script, program, name, gate, `--pidfile=${pidFile}`, ...options],
    prepare: () => makeFifo(gate),
    held: {
      findHolder: () => Number(readIfPresent(pidFile)) || undefined,
      release: () => writeFileSync(gate, '\n', { flag: 'r+' }),
    },
  };
}

/** Under rootless Docker the user is the container's root, and the user's own number is a stranger's. */
function userInside({ backend }: SandboxPlan, { program, env }: Omit<Container, 'name'>): string {
  const ask = () =>
    runHelperSync([program, 'info', '--format={{.SecurityOptions}}'], { env, timeoutMs: CLIENT_TIMEOUT_MS });
  const isRootless = backend === 'docker' && ask().stdout.includes('name=rootless');
  return isRootless ? '0:0' : `${process.getuid?.()}:${process.getgid?.()}`;
}

/** Docker's own filter refuses user namespaces. Only Podman knows this field, whatever its command is called. */
function filterArguments(
  { backend }: SandboxPlan,
  { program, env }: Omit<Container, 'name'>,
  table: MountTable,
): string[] {
  if (!IS_LINUX) return [];
  const ask = [program, 'info', '--format={{.Host.Security.SECCOMPProfilePath}}'];
  const locate = () => runHelperSync(ask, { env, timeoutMs: CLIENT_TIMEOUT_MS });
  if (backend === 'docker' && locate().stdout.toString().trim() === '') return [];
  const path = join(table.scratch.path, 'seccomp.json');
  table.files.set(path, {
    // Read when it is written, so that a dry run needs no working engine.
    get content() {
      const { stdout, failure = 'names no such file' } = locate();
      const profile = readIfPresent(stdout.toString().trim());
      if (profile !== undefined) return withoutNesting(profile);
      throw new RefusedError(`the sandbox needs Podman's seccomp profile, and \`${backend} info\` ${failure}`, {
        hint: 'install containers-common, or set `seccomp_profile` in containers.conf',
      });
    },
  });
  return [`--security-opt=seccomp=${path}`];
}

/** By name alone, so that no value is in an argument. That cannot be done for a name which the client reads too. */
function variableArgument(name: string, env: Variables): string[] {
  if (name === 'HOME') return [`--env=HOME=${env.HOME}`];
  return FOR_THE_CLIENT.includes(name) ? [] : [`--env=${name}`];
}

/** Whether it is gone. Removal also fails when the runtime is removing it already, or never made it. */
export async function removeContainer({ program, env, name }: Container): Promise<boolean> {
  const ask = (...args: string[]) => runHelper([program, ...args], { env, timeoutMs: CLIENT_TIMEOUT_MS });
  const { failure } = await ask('rm', '--force', name);
  return failure === undefined || (await ask('ps', '--quiet', `--filter=name=${name}`)).stdout === '';
}

/** An engine makes no links in the image, so what one would lead to is mounted a second time. A pin is a mount too. */
function mountsOf(table: MountTable): [string, Mount][] {
  const pins = [...table.pins].filter((path) => exposureAt(table, path) === 'writable' && !table.mounts.has(path));
  const mounts = [
    ...sortedMounts(table),
    ...pins.map((path): [string, Mount] => [path, { exposure: 'writable', why: '' }]),
  ];
  const links = [...table.links].filter(([path]) => exposureAt(table, path) === 'fresh');
  const again = links.flatMap(([link, target]) =>
    mounts
      .filter(([path]) => isWithin(path, target))
      .map(([path, mount]): [string, Mount] => [join(link, relative(target, path)), { source: path, ...mount }]),
  );
  return [...mounts, ...again].sort(([a], [b]) => (a < b ? -1 : 1));
}

function mountArgument(path: string, { exposure, source = path }: Mount): string[] {
  if (exposure === 'fresh') return path === '/' ? [] : [`--tmpfs=${path}:rw,exec,mode=1777`];
  if (exposure === 'device') return [`--device=${source}`];
  return [bind(source, path, exposure === 'writable' || exposure === 'private')];
}

/** The value is one CSV record, so a comma in a path must not start another option. */
function bind(source: string, target: string, isWritable: boolean): string {
  const fields = ['type=bind', `source=${source}`, `target=${target}`, ...(isWritable ? [] : ['readonly'])];
  return `--mount=${fields.map((field) => (/[",\r\n]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field)).join(',')}`;
}
