// For scenarios that run in a mount namespace of their own.
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Puts `directory` on a small disk. The result leaves that many blocks of it free, or with no argument all it can. */
export function mountSmallDisk(rig, directory) {
  mkdirSync(directory, { recursive: true });
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=16m,mode=700', 'tmpfs', directory]);
  rig.cleanups.push(() => unmount(directory));
  const ballast = join(directory, 'ballast');
  return (freeBlocks = Infinity) => {
    rmSync(ballast, { force: true });
    const { bavail, bsize } = statfsSync(directory);
    try {
      if (bavail > freeBlocks) writeFileSync(ballast, Buffer.alloc((bavail - freeBlocks) * bsize));
    } catch (error) {
      // A running supervisor may have taken a block meanwhile.
      if (error.code !== 'ENOSPC') throw error;
    }
  };
}

/** Unlike a file's mode, a mount binds root too. */
export async function whileReadOnly(directory, work) {
  execFileSync('mount', ['--bind', '-o', 'ro', directory, directory]);
  try {
    return await work();
  } finally {
    unmount(directory);
  }
}

function unmount(directory) {
  execFileSync('umount', ['--lazy', directory]);
}
