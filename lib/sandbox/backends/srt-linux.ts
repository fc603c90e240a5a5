// On Linux srt builds its sandbox with bubblewrap, where a rule is a mount. A mount can be left from a nested namespace, and
// falls off a file that is replaced. So srt is given a `bwrap` that adds our filter, and tells the keeper where to mend.
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Environment } from '../../common/environment.ts';
import { shellQuote } from '../../common/text.ts';
import { readIfPresent } from '../../system/files.ts';
import { readProc } from '../../system/processes.ts';
import { exposureAt, isVisible, type Mount, type MountTable, sortedMounts } from '../mount-table.ts';
import { entryAt, upwardFrom } from '../paths.ts';
import { SHOWN } from '../scratch.ts';
import { backendProgram } from './program.ts';
import { systemCallFilter } from './seccomp.ts';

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
  // It gives up its capabilities once it has made the last mount.
  const findInit = () => {
    const init = Number(/"child-pid": (\d+),/.exec(readIfPresent(info) ?? '')?.[1]);
    return /^CapEff:\s*0+$/m.test(readProc(`${init}/status`) ?? '') ? init : undefined;
  };
  // The keeper stops a sandbox by killing the process that was started.
  return { prefix: ['setpriv', '--pdeathsig=KILL'], bwrapPath, prepare, findInit };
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
  return sortedMounts({ ...table, mounts }).flatMap(([path, mount]) =>
    upwardFrom(path).some(isBeyond) ? mountArguments(path, mount, parents.has(path)) : [],
  );
}

/** A substitute has no mount points in it. */
function mountArguments(path: string, { exposure, source = path }: Mount, holdsMounts: boolean): string[] {
  if (exposure === 'fresh' || (exposure === 'hidden' && holdsMounts)) return ['--tmpfs', path];
  if (exposure === 'device') return ['--dev-bind', source, path];
  return [exposure === 'writable' || exposure === 'private' ? '--bind' : '--ro-bind', source, path];
}
