// Beside each worktree is a file that says which commit it started from. Whoever works in it holds that file's lock.
import { closeSync, mkdirSync, openSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SupervisorError } from '../common/errors.ts';
import { isFileAt, readIfPresent, removeIfPresent } from '../system/files.ts';
import { tryLock } from '../system/flock.ts';
import type { Worktree } from './repository.ts';

/** Never waits, so that a suspended agent holds up nobody. The result lets go. */
export function claim(worktree: Worktree): () => void {
  mkdirSync(worktree.repository.folder, { recursive: true, mode: 0o700 });
  const file = fileOf(worktree);
  const fd = openSync(file, 'a', 0o600);
  // Its last holder may have removed the file between the opening and the lock.
  if (!tryLock(fd) || !isFileAt(file, fd)) {
    closeSync(fd);
    throw new SupervisorError('conflict', `an agent is working in the worktree \`${worktree.name}\``, {
      hint: `\`stop ${worktree.name}\` ends it`,
    });
  }
  return () => {
    if (statSync(worktree.path, { throwIfNoEntry: false }) === undefined) removeIfPresent(file);
    closeSync(fd);
  };
}

export function startOf(worktree: Worktree): string | undefined {
  return /^[0-9a-f]{40,64}$/.exec(readIfPresent(fileOf(worktree)) ?? '')?.[0];
}

export function noteStart(worktree: Worktree, commit: string): void {
  writeFileSync(fileOf(worktree), commit);
}

/** No name starts with a dot. */
function fileOf({ repository, name }: Worktree): string {
  return join(repository.folder, `.${name}`);
}
