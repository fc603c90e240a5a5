// The paths that the operator and the project's profile add to a sandbox. Each works, or is refused with the remedy.
import { dirname } from 'node:path';
import { RefusedError } from '../common/errors.ts';
import { whyUnwritable } from '../system/writable.ts';
import { AGENTS, type Place } from './home/agents.ts';
import { isWritable, keepName, type MountTable, protect, TEMPORARY, trustedTarget } from './mount-table.ts';
import { entryAt, follow, isWithin, upwardFrom } from './paths.ts';
import type { PathLists, SandboxPlan } from './types.ts';

/** A project's paths are opened like the operator's, but for what a sandbox exists to keep from an agent. */
export function openForProject(table: MountTable, { project }: SandboxPlan, home: string, place: Place): void {
  const paths = [...project.writable, ...project.readable];
  if (paths.length === 0) return;
  const configuration = [...AGENTS.values()]
    .flatMap((files) => files(place).directories)
    .map((path) => follow(path).real);
  for (const path of paths) {
    const { real } = follow(path);
    const isAgents = configuration.some((own) => isWithin(real, own) || isWithin(own, real));
    const isProjects = table.roots.some((root) => isWithin(root, real) || isWithin(real, root));
    const unlocks = project.writable.includes(path) && isProjects && !isWritable(table, real);
    if (isWithin(home, real) || TEMPORARY.includes(real) || isAgents || unlocks) throw notForProjects(path);
  }
  openPaths(table, project, 'by the project');
}

/** Call it once all is protected. What the operator has `opened` a project may name too. */
export function refuseGuarded(
  table: MountTable,
  { project }: SandboxPlan,
  opened: readonly string[],
  secrets: ReadonlySet<string>,
): void {
  const isProtected = (path: string) => table.absent.has(path) || table.mounts.get(path)?.whenGone !== undefined;
  for (const key of ['writable', 'readable'] as const) {
    for (const path of project[key]) {
      const { real } = follow(path);
      const isGuarded = upwardFrom(real).some((up) => secrets.has(up) || (key === 'writable' && isProtected(up)));
      if (isGuarded && !opened.includes(real)) throw notForProjects(path);
    }
  }
}

function notForProjects(path: string): RefusedError {
  return new RefusedError(`a project's profile cannot open \`${path}\`, which the sandbox keeps from the agent`, {
    hint: 'if the agent is to have it, list it in your own settings, or use --writable or --readable',
  });
}

/** Gives the real paths that it has opened. */
export function openPaths(table: MountTable, lists: PathLists, source: string): string[] {
  const open = (key: 'writable' | 'readable', path: string): string[] => {
    const refuse = (why: string, hint: string) =>
      new RefusedError(`\`${path}\` cannot be \`${key}\`: ${why}`, { hint });
    if (trustedTarget(table, path) === undefined) {
      throw refuse('it is reached by a link that an agent could replace', 'name the place that the link leads to');
    }
    const real = keepName(table, path);
    if (real === '/' || real === '/dev' || isWithin(real, '/proc'))
      throw refuse('the sandbox has its own', 'name what the agent needs in it');
    const isDevice = isWithin(real, '/dev') && !isWithin(real, '/dev/shm');
    if (entryAt(real) === undefined) {
      if (key === 'readable') return [];
      if (isDevice || whyUnwritable(real))
        throw refuse('it is not there, and cannot be made', 'make it, or leave it out');
      table.directories.add(real);
    }
    if (isDevice && key === 'readable') throw refuse('a device cannot be read-only', 'list it under `writable`');
    const why = `listed ${source}`;
    if (key === 'readable' && isWritable(table, dirname(real))) protect(table, real, why, 'wait');
    else table.mounts.set(real, { exposure: key === 'readable' ? 'readonly' : isDevice ? 'device' : 'writable', why });
    return [real];
  };
  return [
    ...lists.writable.flatMap((path) => open('writable', path)),
    ...lists.readable.flatMap((path) => open('readable', path)),
  ];
}
