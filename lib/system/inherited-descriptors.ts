import { readdirSync, readlinkSync } from 'node:fs';
import { libc } from './libc.ts';
import { IS_LINUX } from './processes.ts';

export interface InheritedDescriptors {
  /** Those that a child would not get unasked. */
  toPass: number[];
  /** Every one that was open. */
  atStart: number[];
}

/** Node keeps from its children the descriptors up to this one, and any that follow it without a gap. */
const LAST_ALWAYS_CLOSED = 16;

const F_SETFD = 2;
const FD_CLOEXEC = 1;
const fcntl = libc<[fd: number, command: number, type: 'int', flags: number]>('int fcntl(int, int, ...)');

/**
 * The descriptors above 2 that this process was started with, as by `3<file`. Call this before opening anything: until
 * then, Node's own are only event descriptors and pipes to itself. Linux only.
 */
export function inheritedDescriptors(): InheritedDescriptors {
  if (!IS_LINUX) return { toPass: [], atStart: [] };
  const open = openDescriptors().map((fd) => ({ fd, target: targetOf(fd) }));
  const loopsBack = (target: string) => {
    const ends = open.filter((other) => other.target === target);
    return target.startsWith('pipe:') && ends.length === 2 && ends.every(({ fd }) => fd > 2);
  };
  let last = LAST_ALWAYS_CLOSED;
  while (open.some(({ fd }) => fd === last + 1)) last++;
  const toPass = open
    .filter(
      ({ fd, target }) =>
        fd > 2 && fd <= last && target !== undefined && !target.startsWith('anon_inode:') && !loopsBack(target),
    )
    .map(({ fd }) => fd);
  return { toPass, atStart: open.filter(({ target }) => target !== undefined).map(({ fd }) => fd) };
}

/**
 * Keeps from every child the descriptors above 2, but for `kept`. Native code may leave one inheritable, as c-ares does
 * with /dev/urandom where it was built without `getrandom`. Linux only.
 */
export function withholdDescriptors(kept: readonly number[] = []): void {
  if (!IS_LINUX) return;
  for (const fd of openDescriptors()) if (fd > 2 && !kept.includes(fd)) fcntl(fd, F_SETFD, 'int', FD_CLOEXEC);
}

function openDescriptors(): number[] {
  return readdirSync('/proc/self/fd').map(Number);
}

function targetOf(fd: number): string | undefined {
  try {
    return readlinkSync(`/proc/self/fd/${fd}`);
  } catch {
    // The descriptor with which the directory was listed.
    return undefined;
  }
}
