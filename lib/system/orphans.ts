import { subscribe } from 'node:diagnostics_channel';
import type { ChildProcess } from './helper-program.ts';
import { libc } from './libc.ts';
import { becomeSubreaper } from './prctl.ts';
import { IS_LINUX, ownChildren } from './processes.ts';

const WNOHANG = 1;
const waitpid = libc<[number, null, number]>('int waitpid(int, void *, int)');

/**
 * Makes this process the parent of every orphan beneath it, and reaps them as they end. Linux only.
 * The result lists the children that Node did not start, and that have not ended.
 */
export function adoptOrphans(): () => number[] {
  if (!IS_LINUX) return () => [];

  // Node must reap the children that it starts itself, or it would never see them exit.
  const started = new Set<ChildProcess>();
  subscribe('child_process', (message) => {
    const child = (message as { process: ChildProcess }).process;
    started.add(child);
    child.once('exit', () => started.delete(child));
  });
  const adopted = () => ownChildren().filter((pid) => ![...started].some((child) => child.pid === pid));

  const reap = () => {
    const pids = adopted();
    // One that has ended may have left children, which are this process's by now.
    return pids.filter((pid) => waitpid(pid, null, WNOHANG) > 0).length > 0 ? adopted() : pids;
  };

  becomeSubreaper();
  process.on('SIGCHLD', reap);
  return reap;
}
