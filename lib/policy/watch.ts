import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { watch } from 'chokidar';
import { statIfPossible } from './sighting.ts';

/** Some changes raise no event: those on a network file system, or of a link in the middle of a path. */
const RECHECK_MS = 5000;

/** Calls `prompt` soon after any of `paths` appears, changes or goes. Returns the function that ends this. */
export async function watchPaths(
  paths: readonly string[],
  prompt: () => Promise<unknown>,
): Promise<() => Promise<void>> {
  let watched = '';
  let close = async () => {};
  let isQueued = false;
  let isClosed = false;
  let queue = Promise.resolve();

  /** A change may have made a directory or moved a link, so the watches are laid again before each prompt. */
  const refresh = () => {
    if (isQueued || isClosed) return;
    isQueued = true;
    queue = queue.then(async () => {
      isQueued = false;
      const targets = [...new Set(paths.flatMap(targetsOf))];
      const layout = targets.map(describePlace).join('\0');
      if (layout !== watched) {
        watched = layout;
        await close();
        close = await watchTargets(targets, refresh);
      }
      await prompt();
    });
  };

  refresh();
  await queue;
  const timer = setInterval(refresh, RECHECK_MS).unref();
  return async () => {
    isClosed = true;
    clearInterval(timer);
    await queue;
    await close();
  };
}

/** The directory entries that decide what is at `path`: its own or its first missing ancestor's, and its link's end. */
function targetsOf(path: string): string[] {
  const parent = realPathOf(dirname(path));
  if (parent === undefined) return targetsOf(dirname(path));
  const entry = join(parent, basename(path));
  return [entry, realPathOf(entry) ?? entry];
}

/** A directory that was removed and made again has the same path, and no watch. */
function describePlace(target: string): string {
  const directory = statIfPossible(dirname(target));
  return [target, directory?.ino, directory?.birthtimeMs].join();
}

function realPathOf(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

/** Watches the directory of each target and nothing else in it, since a watch on a file misses its replacement. */
async function watchTargets(targets: readonly string[], onChange: () => void): Promise<() => Promise<void>> {
  const directories = [...new Set(targets.map((target) => dirname(target)))];
  const wanted = new Set([...targets, ...directories]);
  const watcher = watch(directories, {
    depth: 0,
    ignoreInitial: true,
    followSymlinks: false,
    ignorePermissionErrors: true,
    ignored: (path) => !wanted.has(path),
  });
  // A watch that fails, as when the system has none left, leaves the periodic check.
  watcher.on('all', onChange).on('error', () => {});
  await new Promise<void>((resolve) => watcher.once('ready', resolve));
  return () => watcher.close();
}
