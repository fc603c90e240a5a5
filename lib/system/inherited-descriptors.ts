import { readdirSync, readlinkSync } from 'node:fs';
import { IS_LINUX } from './processes.ts';

/**
 * The descriptors above 2 that this process was started with, as by `3<file`. Node would close the low ones in a child.
 * Call this before opening anything: until then, Node's own are only event descriptors and pipes to itself. Linux only.
 */
export function inheritedDescriptors(): number[] {
  if (!IS_LINUX) return [];
  const open = readdirSync('/proc/self/fd').map((fd) => ({ fd: Number(fd), target: targetOf(fd) }));
  const loopsBack = (target: string) => {
    const ends = open.filter((other) => other.target === target);
    return target.startsWith('pipe:') && ends.length === 2 && ends.every(({ fd }) => fd > 2);
  };
  return open
    .filter(
      ({ fd, target }) => fd > 2 && target !== undefined && !target.startsWith('anon_inode:') && !loopsBack(target),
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
