// Whether a backend works is known only by starting it.
import type { Environment } from '../../common/environment.ts';
import { reportOf } from '../../common/errors.ts';
import { runHelper } from '../../system/helper-program.ts';
import { readProc } from '../../system/processes.ts';
import { emptyTable } from '../mount-table.ts';
import { previewScratch } from '../scratch.ts';
import type { LocalBackend } from '../types.ts';
import { clientVariables } from '../variables.ts';
import { availableBackends, backendPath, backendProgram } from './program.ts';

const TIMEOUT_MS = 20_000;

export type Probed = { backend: LocalBackend; fault?: { message: string; hint: string } };

/** `root` is the project, from which no backend is taken. With no `image`, a container engine is only asked about itself. */
export type ProbeOptions = { env: Environment; root: string; image?: string };

type Ask = (...args: string[]) => Promise<{ stdout: string; failure?: string }>;

const PROBES: Record<LocalBackend, (ask: Ask, image?: string) => Promise<Probed['fault']>> = {
  bwrap: probeBwrap,
  srt: probeSrt,
  docker: probeEngine,
  podman: probeEngine,
};

/** Starts each backend that is on PATH. One with no `fault` works here. */
export function probeBackends(options: ProbeOptions): Promise<Probed[]> {
  return Promise.all(availableBackends(options.env).map((backend) => probeBackend(backend, options)));
}

export async function probeBackend(backend: LocalBackend, { env, root, image }: ProbeOptions): Promise<Probed> {
  const table = emptyTable([root], previewScratch(env));
  // Under `sudo -u`, the current directory may be closed to this account.
  const options = { env: clientVariables({ ...env, PATH: backendPath(env, table) }), cwd: '/', timeoutMs: TIMEOUT_MS };
  try {
    const program = backendProgram(backend, env, table);
    const ask: Ask = async (...args) => {
      const { stdout, stderr, failure } = await runHelper([program, ...args], options);
      return { stdout, failure: failure && (causeIn(stderr) || `it ${failure}`) };
    };
    return { backend, fault: await PROBES[backend](ask, image) };
  } catch (error) {
    const { message, hint = '' } = reportOf(error);
    return { backend, fault: { message, hint } };
  }
}

/** Podman can go on warning after its error. */
function causeIn(stderr: string): string | undefined {
  const lines = stderr.trim().split('\n');
  return lines.findLast((line) => !line.includes('level=warning')) ?? lines.at(-1);
}

/** What to do about bwrap's failure, given a way to read the kernel's settings. */
export function bwrapRemedy(failure: string, setting = (name: string) => readProc(`sys/${name}`)?.trim()): string {
  if (failure.includes('default-signal')) return 'install GNU coreutils 8.31 or later';
  if (setting('kernel/apparmor_restrict_unprivileged_userns') === '1') {
    return 'AppArmor keeps user namespaces from it: as root, put `profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` after the line `abi <abi/4.0>,` in /etc/apparmor.d/bwrap, and run `apparmor_parser -r /etc/apparmor.d/bwrap`';
  }
  const off = ['kernel/unprivileged_userns_clone', 'user/max_user_namespaces'].find((name) => setting(name) === '0');
  if (off !== undefined) return `user namespaces are off: as root, raise \`${off.replace('/', '.')}\` with sysctl`;
  return 'it needs user namespaces and a /proc of its own, which a container around it may forbid';
}

async function probeBwrap(ask: Ask): Promise<Probed['fault']> {
  const isolation = ['--unshare-pid', '--unshare-ipc', '--unshare-net', '--cap-drop', 'ALL'];
  const mounts = ['--ro-bind', '/', '/', '--proc', '/proc', '--dev', '/dev'];
  const { failure } = await ask(...isolation, ...mounts, '/usr/bin/env', '--default-signal=HUP', '/bin/sh', '-c', ':');
  return failure === undefined ? undefined : { message: failure, hint: bwrapRemedy(failure) };
}

async function probeSrt(ask: Ask): Promise<Probed['fault']> {
  const { failure } = await ask('-c', 'true');
  return failure === undefined
    ? undefined
    : { message: failure, hint: 'on Linux it needs bubblewrap, socat and ripgrep' };
}

async function probeEngine(ask: Ask, image?: string): Promise<Probed['fault']> {
  const { stdout, failure } = await ask('info');
  if (failure !== undefined) return { message: failure, hint: 'start its engine, or give your user access to it' };
  if (/Operating System: Docker Desktop|Name: colima/.test(stdout)) {
    const message = "its engine is in a virtual machine, which the lease API's socket does not reach";
    return { message, hint: 'agents there cannot use tasks or launch sub-agents; use another backend for those' };
  }
  if (image === undefined) return undefined;
  const run = await ask(
    'run',
    '--rm',
    '--init',
    '--pull=never',
    '--network=none',
    '--entrypoint=',
    '--',
    image,
    'true',
  );
  return run.failure === undefined
    ? undefined
    : { message: run.failure, hint: `check that \`${image}\` is pulled, and runs` };
}
