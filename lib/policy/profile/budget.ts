import type { Budget, Limit } from '../../common/budget.ts';
import { type Layer, lowestOf, type Shown } from './keys.ts';

/** A limit, before there is a session for it to cover. */
export type ProfileLimit = Omit<Limit, 'of'> & { covers: 'session' | 'role' | 'project' };

/** The lowest amount of any layer wins. A role's daily budget holds beside the project's, and does not replace it. */
export function resolveBudget(layers: readonly Layer[]): { limits: ProfileLimit[]; shown: Shown[] } {
  const lowest = (key: keyof Budget, covers: ProfileLimit['covers'], part: 'keys' | 'top' | 'ofRole') => {
    const found = lowestOf(layers, (layer) => layer[part].budget?.[key]);
    return found ? [{ ...found, key, covers }] : [];
  };
  const found = [
    ...lowest('usd', 'session', 'keys'),
    ...lowest('tokens', 'session', 'keys'),
    ...lowest('usd_per_day', 'role', 'ofRole'),
    ...lowest('usd_per_day', 'project', 'top'),
  ];
  return {
    limits: found.map(({ key, limit, covers }) => ({ key, limit, covers })),
    shown: found.map(({ key, limit, covers, source }) => ({
      key: `budget.${key}`,
      value: covers === 'session' ? `${limit}` : `${limit} for the ${covers}`,
      source,
    })),
  };
}
