import { libc } from './libc.ts';
import { IS_LINUX } from './processes.ts';

const PR_SET_DUMPABLE = 4;
const PR_SET_CHILD_SUBREAPER = 36;
const prctl = libc<[number, number, number, number, number]>('int prctl(int, long, long, long, long)');

/** Closes this process's memory and environment to other processes of its user, unless that is root. Linux only. */
export function hideFromOwnUser(): void {
  if (IS_LINUX) prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

export function becomeSubreaper(): void {
  prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
}
