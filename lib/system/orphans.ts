import { subscribe } from 'node:diagnostics_channel';
import type { ChildProcess } from './helper-program.ts';
import { libc } from './libc.ts';
import { becomeSubreaper } from './prctl.ts';
import { IS_LINUX, ownChildren } from './processes.ts';

const WNOHANG = 1;
const waitpid = libc<[number, null, number]>('int waitpid(int, void *, int)');

export interface Orphanage {
  /** The descendants that have become this process's children by losing their parents. */
  adopted(): number[];
}

/** Makes this process the parent of every orphan beneath it, and reaps them as they end. Linux only. */
export function adoptOrphans(): Orphanage {
  if (!IS_LINUX) return { adopted: () => [] };

  // Node must reap the children that it starts itself, or it would never see them exit.
  const started = new Set<ChildProcess>();
  subscribe('child_process', (message) => {
    const child = (message as { process: ChildProcess }).process;
    started.add(child);
    child.once('exit', () => started.delete(child));
  });
  // A shell may have started others before it became this process: the `tee` of `> >(tee log)`.
  const earlier = new Set(ownChildren());
  const adopted = () =>
    ownChildren().filter((pid) => !earlier.has(pid) && ![...started].some((child) => child.pid === pid));

  becomeSubreaper();
  process.on('SIGCHLD', () => {
    for (const pid of adopted()) waitpid(pid, null, WNOHANG);
  });
  return { adopted };
}
