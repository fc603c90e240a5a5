// On Linux srt builds its sandbox with bubblewrap, where a rule is a mount. A mount can be left from a nested namespace, and
// falls off a file that is replaced. So srt is given a `bwrap` that adds our filter, and tells the keeper where to mend.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Environment } from '../../common/environment.ts';
import { shellQuote } from '../../common/text.ts';
import { readIfPresent } from '../../system/files.ts';
import { inspectProcess, signalProcess } from '../../system/processes.ts';
import { exposureAt, isVisible, type MountTable, sortedMounts } from '../mount-table.ts';
import { entryAt, upwardFrom } from '../paths.ts';
import { SHOWN } from '../scratch.ts';
import { waitFor } from '../watch.ts';
import { mountArguments, onceBuilt } from './bwrap.ts';
import { backendProgram } from './program.ts';
import { systemCallFilter } from './seccomp.ts';

const START_MS = 5000;

/** `shared` is a directory that srt shows to every sandbox. */
export function linuxAdditions(table: MountTable, hostEnv: Environment, shared: string) {
  const at = (name: string) => join(table.scratch.path, name);
  const [bwrapPath, filter, added, info] = [at('bwrap'), at('seccomp.bpf'), at('arguments'), at('info')];
  const script = `#!/usr/bin/env bash
for ((n = 1; n < $#; n++)); do [[ \${!n} == -- ]] && break; done
exec 6>${shellQuote(info)} 7<${shellQuote(added)} 8<${shellQuote(filter)} || exit
exec ${shellQuote(backendProgram('bwrap', hostEnv, table))} "\${@:1:n-1}" --args 7 "\${@:n}"
`;
  const words = ['--info-fd', '6', '--seccomp', '8', '--unshare-ipc', ...mountsBeyondRules(table, shared)];
  const prepare = () => {
    writeFileSync(bwrapPath, script, { mode: 0o700 });
    writeFileSync(filter, systemCallFilter());
    writeFileSync(added, words.map((word) => `${word}\0`).join(''));
  };
  const toldInit = () => Number(/"child-pid": (\d+),/.exec(readIfPresent(info) ?? '')?.[1]) || undefined;
  // The script opens `info` first. So either that is there by now, or the script will fail for want of its arguments.
  const killInit = () => {
    rmSync(added, { force: true });
    if (existsSync(info)) waitFor(() => toldInit() !== undefined, START_MS);
    const pid = toldInit();
    const init = pid === undefined ? undefined : inspectProcess(pid);
    if (init) signalProcess(init, 'SIGKILL');
    return init !== undefined;
  };
  return { bwrapPath, prepare, findInit: () => onceBuilt(toldInit()), killInit };
}

/** What allowing and denying cannot say, each followed again by whatever lies in it. */
function mountsBeyondRules(table: MountTable, shared: string): string[] {
  const mounts = new Map(table.mounts);
  const isShared = entryAt(shared) !== undefined && exposureAt(table, shared) === 'fresh';
  if (isShared) mounts.set(shared, { exposure: 'fresh', why: "the sandbox's own" });
  const isBeyond = (path: string) => {
    const { exposure, source } = mounts.get(path) ?? {};
    if (exposure === 'writable') return source === undefined && exposureAt(table, dirname(path)) === 'readonly';
    if (exposure === 'hidden' || exposure === 'replaced') return isVisible(table, dirname(path));
    return exposure === 'device' || path === SHOWN || (isShared && path === shared);
  };
  const parents = new Set([...mounts.keys()].flatMap((path) => upwardFrom(dirname(path))));
  return sortedMounts({ ...table, mounts }).flatMap(([path, mount]) => {
    if (!upwardFrom(path).some(isBeyond)) return [];
    // A substitute has no mount points in it.
    return mount.exposure === 'hidden' && parents.has(path) ? ['--tmpfs', path] : mountArguments(path, mount);
  });
}
