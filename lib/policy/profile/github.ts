import type { Item } from '../../common/consent.ts';
import { isOn } from '../yaml/field.ts';
import { type Layer, mergeList, type Shown, wantsBroker } from './keys.ts';

export interface Github {
  /** The first source that has a `github` block. No token may then be handed over as it is. */
  demandedBy: string | undefined;
  /** Some source has such a block, or turns the broker on. */
  isWanted: boolean;
  /** A repository must be in each. Where a list is missing, the repository's own remotes stand in. */
  repositories: (readonly string[] | undefined)[];
  /** A branch must match each. */
  push: (readonly string[])[];
  guardsDefault: boolean;
  pullRequests: boolean;
  items: Item[];
  shown: Shown[];
}

/** A project's `repositories` take the place of the operator's, with consent to those that are new. The rest only narrows. */
export function resolveGithub(layers: readonly Layer[]): Github {
  const operator = layers.find(({ by }) => by === 'operator')?.keys.github;
  const projects = layers.filter(({ by }) => by === 'project').map(({ keys }) => keys.github);
  const operators = mergeList(layers, ({ keys }) => keys.github?.repositories).operator.map(lowerCase);
  const named = projects.flatMap((block) => block?.repositories ?? []).map(lowerCase);

  // Only GitHub knows which branch is the default one. A pattern with no `/` is taken to mean it, and so needs consent.
  const mayMeanDefault = projects.map((block) => block?.push?.filter((pattern) => !pattern.includes('/')) ?? []);
  const opensDefault = !operator?.push && projects.length > 0 && mayMeanDefault.every(({ length }) => length > 0);
  const demandedBy = layers.find(({ keys }) => keys.github)?.source;
  return {
    demandedBy,
    isWanted: demandedBy !== undefined || layers.some(({ keys }) => wantsBroker(keys)),
    repositories: (projects.length > 0 ? projects : [operator]).map(
      (block) => block?.repositories ?? operator?.repositories ?? undefined,
    ),
    push: layers.flatMap(({ keys }) => (keys.github?.push ? [keys.github.push] : [])),
    guardsDefault: !operator?.push && !opensDefault,
    pullRequests: layers.every(({ keys }) => isOn(keys.github?.pull_requests ?? true)),
    items: [
      ...named.filter((name) => !operators.includes(name)).map((value): Item => ({ kind: 'repository', value })),
      ...(opensDefault ? mayMeanDefault.flat() : []).map((value): Item => ({ kind: 'branch', value })),
    ],
    shown: layers.flatMap(({ keys, source }) =>
      Object.entries(keys.github ?? {})
        .filter(([, value]) => value !== null && value !== undefined)
        .map(([key, value]) => ({ key: `github.${key}`, value: [value].flat().join(', ') || 'none', source })),
    ),
  };
}

function lowerCase(name: string): string {
  return name.toLowerCase();
}
