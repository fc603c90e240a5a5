import { basename, dirname, join } from 'node:path';
import type { Item } from '../../common/consent.ts';
import { isWithin, realPaths } from '../../sandbox/paths.ts';
import type { SandboxProfile } from '../../sandbox/types.ts';
import { absolutePath, type Layer, mergeList, type Shown, type WrittenProfile } from './keys.ts';

type Paths = Pick<SandboxProfile, 'operator' | 'project'>;

/** Hidden paths add up. What a project opens outside its own root needs consent. */
export function resolvePaths(
  layers: readonly Layer[],
  root: string,
  home: string,
): { paths: Paths; items: Item[]; shown: Shown[] } {
  const merged = (key: 'writable' | 'readable' | 'hidden') =>
    mergeList(layers, ({ keys, directory, by }) =>
      keys.sandbox?.[key]?.map((text) => {
        const path = absolutePath(text, directory, home);
        return by === 'project' ? whereItLeads(path) : path;
      }),
    );
  const [writable, readable, hidden] = [merged('writable'), merged('readable'), merged('hidden')];
  const outside = (kind: Item['kind'], paths: string[]) =>
    paths.filter((path) => !isWithin(path, root)).map((value) => ({ kind, value }));
  return {
    paths: {
      operator: { writable: writable.operator, readable: readable.operator, hidden: hidden.all },
      project: { writable: writable.project, readable: readable.project },
    },
    items: [...outside('writable', writable.project), ...outside('readable', readable.project)],
    shown: [
      ...writable.show('sandbox.writable'),
      ...readable.show('sandbox.readable'),
      ...hidden.show('sandbox.hidden', hidden.all),
    ],
  };
}

/** Every path that one file lets any role write. */
export function writableForAnyRole({ block, directory }: WrittenProfile, home: string): string[] {
  const written = [block, ...Object.values(block.roles ?? {})].flatMap((keys) => keys?.sandbox?.writable ?? []);
  return [...new Set(written.map((text) => absolutePath(text, directory, home)))];
}

/** Consent is to a place, so a link in the repository can neither disguise it nor be turned elsewhere afterwards. */
function whereItLeads(path: string): string {
  return realPaths([path])[0] ?? join(whereItLeads(dirname(path)), basename(path));
}
