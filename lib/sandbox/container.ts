import { basename, join, relative } from 'node:path';
import type { Environment } from '../common/environment.ts';
import { runHelper } from '../system/helper-program.ts';
import { homeDirectory } from '../system/home.ts';
import { backendPath, backendProgram } from './backends.ts';
import { layOut } from './layout.ts';
import { type Access, type MountTable, sortedMounts } from './mount-table.ts';
import { entryAt, isWithin, realPaths } from './paths.ts';
import { LEASE_DIRECTORY } from './plan.ts';
import type { Scratch } from './scratch.ts';
import type { Container, ContainerPlan, SandboxedCommand } from './types.ts';
import { certificateFiles, clientVariables, containerVariables } from './variables.ts';

const HOME = '/run/bernstein/home';
const REMOVAL_TIMEOUT_MS = 30_000;
const FRESH = ['/tmp', '/var/tmp', '/run', HOME];

export function containerCommand(plan: ContainerPlan, command: SandboxedCommand, scratch: Scratch) {
  const { cwd, env, hostEnv, terminal } = command;
  const passed = containerVariables(env);
  const name = `bernstein-${plan.sessionId.replace(/[^\w.-]/g, '_')}-${basename(scratch.path).slice(-6)}`;
  const table = layOut(plan, command, {
    mounts: [['/', 'fresh'], ...FRESH.map((path) => [path, 'fresh'] as const)],
    readable: Object.values(certificateFiles(env)),
  });
  const client = {
    program: backendProgram(plan.backend, hostEnv, table),
    env: clientVariables({ ...hostEnv, PATH: backendPath(hostEnv, table) }),
  };
  const argv = [
    ...[client.program, 'run', '--rm', `--name=${name}`, '--init', '--interactive', ...(terminal ? ['--tty'] : [])],
    ...['--read-only', '--cap-drop=ALL', '--security-opt=no-new-privileges', '--log-driver=none'],
    // The runner has given the grace by the time it removes the container.
    '--stop-timeout=0',
    `--user=${process.getuid?.()}:${process.getgid?.()}`,
    ...(plan.network === undefined ? [] : [`--network=${plan.network}`]),
    ...FRESH.map((path) => `--tmpfs=${path}:rw,exec,mode=1777`),
    ...mountArguments(plan, table, hostEnv, scratch),
    bind(plan.leaseDirectory, LEASE_DIRECTORY, 'readonly'),
    // By name alone, so that the client takes each value from its own environment and none is in an argument.
    ...Object.keys(passed).map((variable) => `--env=${variable}`),
    // An image's entrypoint could run something other than the command that was admitted.
    ...[`--env=HOME=${HOME}`, `--workdir=${cwd}`, '--entrypoint=', '--', plan.image, ...command.argv],
  ];
  return {
    argv,
    env: { ...passed, ...client.env },
    table,
    removeContainer: { ...client, name },
  };
}

/** Whether it is gone. Removal also fails when the runtime is removing it already, or never made it. */
export async function removeContainer({ program, env, name }: Container): Promise<boolean> {
  const ask = (...args: string[]) => runHelper([program, ...args], { env, timeoutMs: REMOVAL_TIMEOUT_MS });
  const { failure } = await ask('rm', '--force', name);
  return failure === undefined || (await ask('ps', '--quiet', `--filter=name=${name}`)).stdout === '';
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
