import { basename, join, relative } from 'node:path';
import { type Environment, type Variables, variablesOf } from '../common/environment.ts';
import { homeDirectory } from '../system/home.ts';
import { backendProgram } from './backends.ts';
import { layOut } from './layout.ts';
import { type Access, type MountTable, sortedMounts } from './mount-table.ts';
import { entryAt, isWithin, realPaths } from './paths.ts';
import { LEASE_DIRECTORY } from './plan.ts';
import type { Scratch } from './scratch.ts';
import type { ContainerPlan, SandboxedCommand } from './types.ts';

const HOME = '/run/bernstein/home';
const FRESH = ['/tmp', '/var/tmp', '/run', HOME];

/** What Docker's and Podman's clients need in order to find their engine, storage and registry logins. */
const FOR_THE_CLIENT =
  /^(PATH|HOME|USER|TMPDIR|SSH_AUTH_SOCK|DBUS_SESSION_BUS_ADDRESS|REGISTRY_AUTH_FILE|(XDG|DOCKER|PODMAN|CONTAINERS?)_\w+)$/;

/** These name places on the host, which an image does not have. */
const OF_THE_HOST = /^(SHELL|TMP|TEMP|PYTHONPATH|NODE_PATH|VIRTUAL_ENV|GIT_SSH|(CONDA|NVM)_\w+)$/;

export function containerCommand(plan: ContainerPlan, command: SandboxedCommand, scratch: Scratch) {
  const { cwd, env, hostEnv, terminal } = command;
  const client = { program: backendProgram(plan.backend, hostEnv), env: clientVariables(hostEnv) };
  const passed = Object.entries(env).filter(([name]) => !FOR_THE_CLIENT.test(name) && !OF_THE_HOST.test(name));
  const name = `bernstein-${plan.sessionId.replace(/[^\w.-]/g, '_')}-${basename(scratch.path).slice(-6)}`;
  const table = layOut(plan, command, {
    mounts: [['/', 'fresh'], ...FRESH.map((path) => [path, 'fresh'] as const)],
    readable: [],
  });
  const argv = [
    ...[client.program, 'run', '--rm', `--name=${name}`, '--init', '--interactive', ...(terminal ? ['--tty'] : [])],
    ...['--read-only', '--cap-drop=ALL', '--security-opt=no-new-privileges', '--log-driver=none'],
    `--user=${process.getuid?.()}:${process.getgid?.()}`,
    ...(plan.network === undefined ? [] : [`--network=${plan.network}`]),
    ...FRESH.map((path) => `--tmpfs=${path}:rw,exec,mode=1777`),
    ...mountArguments(plan, table, hostEnv, scratch),
    bind(plan.leaseDirectory, LEASE_DIRECTORY, 'readonly'),
    // By name alone, so that the client takes each value from its own environment and none is in an argument.
    ...passed.map(([variable]) => `--env=${variable}`),
    // An image's entrypoint could run something other than the command that was admitted.
    ...[`--env=HOME=${HOME}`, `--workdir=${cwd}`, '--entrypoint=', '--', plan.image, ...command.argv],
  ];
  return {
    argv,
    env: { ...Object.fromEntries(passed), ...client.env },
    table,
    removeContainer: { argv: [client.program, 'rm', '--force', name], env: client.env },
  };
}

function clientVariables(hostEnv: Environment): Variables {
  const taken = Object.entries(variablesOf(hostEnv)).filter(([name]) => FOR_THE_CLIENT.test(name));
  // Rootless Podman needs this for the user to own the mounted files. As a variable, it also reaches one behind `docker`.
  return { ...(process.getuid?.() !== 0 && { PODMAN_USERNS: 'keep-id' }), ...Object.fromEntries(taken) };
}

/** Each path keeps its place. The agent's configuration also appears in the container's home, where it is looked for. */
function mountArguments(plan: ContainerPlan, table: MountTable, hostEnv: Environment, scratch: Scratch): string[] {
  const home = homeDirectory(hostEnv);
  const aliases = plan.agentConfigPaths
    .filter((path) => path !== home && isWithin(path, home))
    .flatMap((path) => realPaths([path]).map((real) => ({ real, alias: join(HOME, relative(home, path)) })));
  return sortedMounts(table).flatMap(([path, access]) => {
    if (access === 'fresh') return [];
    const empty = entryAt(path)?.isDirectory() ? scratch.emptyDirectory : scratch.emptyFile;
    const inHome = aliases
      .filter(({ real }) => isWithin(path, real))
      .map(({ real, alias }) => join(alias, relative(real, path)));
    return [...new Set([path, ...inHome])].map((target) => bind(access === 'hidden' ? empty : path, target, access));
  });
}

/** The value is one CSV record, so a comma in a path must not start another option. */
function bind(source: string, target: string, access: Access): string {
  const fields = ['type=bind', `source=${source}`, `target=${target}`, ...(access === 'writable' ? [] : ['readonly'])];
  return `--mount=${fields.map((field) => (/[",\r\n]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field)).join(',')}`;
}
