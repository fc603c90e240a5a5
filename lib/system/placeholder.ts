import { readdirSync, type Stats, statSync } from 'node:fs';

/** The mode bit that tells a sandbox's placeholder from the user's own file, also after a power cut. */
export const STICKY = 0o1000;

/** `/tmp` is sticky too, but others can write to it. */
export function hasPlaceholderMode(stats: Stats | undefined): boolean {
  return ((stats?.mode ?? 0) & (STICKY | 0o022)) === STICKY;
}

/** Like `existsSync`, but blind to the empty directory that a running sandbox keeps at a path that must stay absent. */
export function reallyExists(path: string): boolean {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats === undefined) return false;
    return !(stats.isDirectory() && hasPlaceholderMode(stats)) || readdirSync(path).length > 0;
  } catch {
    return false;
  }
}
