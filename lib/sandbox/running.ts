// Acts on a running sandbox from outside. Whoever owns its user namespace has every capability over it.
import { closeSync, openSync } from 'node:fs';
import { findProgram } from '../system/find-program.ts';
import { runHelperSync } from '../system/helper-program.ts';
import { ownerOfNamespace } from '../system/namespaces.ts';
import { ownCommand } from '../system/package.ts';
import { inspectProcess, type ProcessInfo, readProc, signalProcess } from '../system/processes.ts';
import type { Cover, MountTable } from './mount-table.ts';
import { identityOf, namesIn } from './paths.ts';
import { SHOWN } from './scratch.ts';

const TIMEOUT_MS = 60_000;

/** Suspends every process of the sandbox that is running, and gives the way to resume those. */
export function suspendBelow(init: number, table: MountTable): () => void {
  requireOurs(init, table);
  const suspended = new Map<number, ProcessInfo>();
  const visit = (pid: number) => {
    const info = inspectProcess(pid);
    if (info?.state === 'running' && !suspended.has(pid)) {
      signalProcess(info, 'SIGSTOP');
      suspended.set(pid, info);
    }
    for (const child of childrenOf(pid)) visit(child);
  };
  // A process may fork before its signal arrives.
  for (let before = -1; before < suspended.size; visit(init)) before = suspended.size;
  // Children first, so that no shell finds its job stopped.
  return () => {
    for (const info of [...suspended.values()].reverse()) signalProcess(info, 'SIGCONT');
  };
}

function childrenOf(pid: number): number[] {
  const threads = namesIn(`/proc/${pid}/task`);
  return threads.flatMap((thread) => readProc(`${pid}/task/${thread}/children`)?.match(/\d+/g)?.map(Number) ?? []);
}

/** A process with threads cannot join a user namespace, so `nsenter` does that and starts a helper there. */
export function addCovers(init: number, covers: readonly Cover[], table: MountTable): void {
  if (covers.length === 0) return;
  requireOurs(init, table);
  const mounts = openSync(`/proc/${init}/ns/mnt`, 'r');
  const owner = ownerOfNamespace(mounts);
  const descriptors = [mounts, ...owner];
  try {
    const nsenter = findProgram('nsenter', '/usr/bin:/bin:/run/current-system/sw/bin') ?? '/usr/bin/nsenter';
    const enter = owner.length === 0 ? [] : [nsenter, '--user=/proc/self/fd/4', '--preserve-credentials', '--'];
    const options = { env: {}, input: JSON.stringify(covers), descriptors, timeoutMs: TIMEOUT_MS };
    const { failure, stdout } = runHelperSync([...enter, ...ownCommand('internal', 'mount')], options);
    if (failure) throw new Error(`the sandbox could not add a mount (${stdout.toString() || `its helper ${failure}`})`);
  } finally {
    for (const fd of descriptors) closeSync(fd);
  }
}

/** An engine in a virtual machine gives the number of a process there. */
function requireOurs(init: number, { scratch }: MountTable): void {
  if (identityOf(`/proc/${init}/root${SHOWN}`) === identityOf(scratch.shown)) return;
  throw new Error('a file that is kept from it was replaced, and this sandbox cannot be mended; launch it again');
}
