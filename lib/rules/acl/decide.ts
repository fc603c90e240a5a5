import { bitOf, type Effect, type IndexedLayer } from './indexed-layer.ts';
import { pathsUpFrom } from './resource.ts';
import type { AclAnswer, Permission } from './types.ts';

export type Question = { principal: string; resource: string; permission: Permission };

/** The layers that have a say in a question, and the principals whose entries count: the asker, then its roles. */
export type Standing = { layers: readonly IndexedLayer[]; holders: readonly string[] };

/** The answer of the deepest entry that has one of these effects. At one path, the effect listed first wins. */
export function deepestAnswer(
  question: Question,
  { layers, holders }: Standing,
  effects: readonly Effect[],
): AclAnswer | undefined {
  const bit = bitOf(question.permission);
  for (const path of pathsUpFrom(question.resource)) {
    for (const effect of effects) {
      for (const holder of holders) {
        const layer = layers.find(({ rightsOf }) => (rightsOf(holder).get(path)?.[effect] ?? 0) & bit);
        if (layer === undefined) continue;
        const allowed = effect === 'allow';
        const via_role = holder === question.principal ? null : holder;
        const reason = `${allowed ? 'allowed by entry' : 'explicit deny'} at ${path}`;
        return { allowed, ...question, inherited_from: path, via_role, origin: layer.origin, reason };
      }
    }
  }
  return undefined;
}

export function denyByDefault(question: Question): AclAnswer {
  const reason = 'no matching entry (deny by default)';
  return { allowed: false, ...question, inherited_from: null, via_role: null, origin: null, reason };
}

/**
 * The deepest of the operator's denies to which the operator has made no exception. An exception is a deeper allow
 * that reaches the asker, or the denied role, through no membership that rests on a project's word.
 */
export function operatorsDeny(question: Question, standing: Standing): AclAnswer | undefined {
  const layers = standing.layers.filter(({ scope }) => scope === undefined);
  if (layers.length === standing.layers.length) return undefined;
  const depthOf = (holders: string[], effect: Effect) =>
    deepestAnswer(question, { layers, holders }, [effect])?.inherited_from?.length ?? 0;
  const withRoles = (member: string) => [member, ...rolesOf(member, layers)];
  const holders = standing.holders.filter((holder) => {
    const denied = depthOf([holder], 'deny');
    return denied > 0 && denied >= depthOf([question.principal, holder].flatMap(withRoles), 'allow');
  });
  return deepestAnswer(question, { layers, holders }, ['deny']);
}

/** Sorted, so that the role an answer names does not depend on the order of any file. */
export function rolesOf(principal: string, layers: readonly IndexedLayer[]): string[] {
  // A Set's iterator also visits what is added on the way, once each: so roles nest, and a cycle ends.
  const reached = new Set([principal]);
  for (const member of reached) {
    for (const { memberships } of layers) for (const role of memberships.get(member) ?? []) reached.add(role);
  }
  reached.delete(principal);
  return [...reached].sort();
}
