import { join, resolve } from 'node:path';
import { upwardFrom } from '../sandbox/paths.ts';
import { startOfFile } from '../system/files.ts';

/** The branch that is checked out around a directory. It is only for show, so whatever goes wrong gives null. */
export function branchAt(directory: string): string | null {
  for (const folder of upwardFrom(directory)) {
    const dotGit = join(folder, '.git');
    const pointer = /^gitdir: (.+)/.exec(startOfFile(dotGit))?.[1];
    const head = startOfFile(join(pointer === undefined ? dotGit : resolve(folder, pointer), 'HEAD'));
    if (head !== '') return /^ref: refs\/heads\/([^.\0\s][^\0\s]{0,254})\s/.exec(head)?.[1] ?? null;
  }
  return null;
}
