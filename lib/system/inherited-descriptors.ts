import { readdirSync, readlinkSync } from 'node:fs';
import { IS_LINUX } from './processes.ts';

/** Node keeps from its children the descriptors up to this one, and any that follow it without a gap. */
const LAST_ALWAYS_CLOSED = 16;

/**
 * The descriptors above 2 that this process was started with, as by `3<file`, and that a child would not get unasked.
 * Call this before opening anything: until then, Node's own are only event descriptors and pipes to itself. Linux only.
 */
export function inheritedDescriptors(): number[] {
  if (!IS_LINUX) return [];
  const open = readdirSync('/proc/self/fd').map((fd) => ({ fd: Number(fd), target: targetOf(fd) }));
  const loopsBack = (target: string) => {
    const ends = open.filter((other) => other.target === target);
    return target.startsWith('pipe:') && ends.length === 2 && ends.every(({ fd }) => fd > 2);
  };
  let last = LAST_ALWAYS_CLOSED;
  while (open.some(({ fd }) => fd === last + 1)) last++;
  return open
    .filter(
      ({ fd, target }) =>
        fd > 2 && fd <= last && target !== undefined && !target.startsWith('anon_inode:') && !loopsBack(target),
    )
    .map(({ fd }) => fd);
}

function targetOf(fd: string): string | undefined {
  try {
    return readlinkSync(`/proc/self/fd/${fd}`);
  } catch {
    // The descriptor with which the directory was listed.
    return undefined;
  }
}
