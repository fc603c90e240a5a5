import { RefusedError } from './errors.ts';
import { unicodeEscape } from './text.ts';

export const ITEM_KINDS = [
  'variable',
  'endpoint',
  'image',
  'writable',
  'readable',
  'host',
  'port',
  'egress',
  'repository',
  'branch',
  'alone',
] as const;

/** One thing to which the operator consents. `alone` is that the project in the directory `value` has no say here. */
export type Item = { kind: (typeof ITEM_KINDS)[number]; value: string };

/** A longer one could push the others off the screen. */
export const MAX_ITEM_LENGTH = 1024;

/** A project's files ask for something to which the operator has not consented. */
export class ConsentError extends RefusedError {
  override name = 'ConsentError';

  constructor(items: readonly Item[]) {
    super(`this project's files ask for what you have not consented to: ${items.map(showItem).join(', ')}`, {
      hint: "run `bernstein-supervisor trust`; in CI, set BERNSTEIN_TRUST_PROJECT=1 in the supervisor's environment",
    });
  }
}

/** The value is one word of visible ASCII, so it cannot pass for another value, another item or the question. */
export function showItem({ kind, value }: Item): string {
  return `${kind} ${value.slice(0, MAX_ITEM_LENGTH).replace(/[^!-~]|\\/g, unicodeEscape)}`;
}

/** Each of `items` that is not among `others`, once. */
export function itemsWithout(items: readonly Item[], others: readonly Item[]): Item[] {
  const seen = new Set(others.map(({ kind, value }) => `${kind} ${value}`));
  return items.filter(({ kind, value }) => !seen.has(`${kind} ${value}`) && seen.add(`${kind} ${value}`));
}
