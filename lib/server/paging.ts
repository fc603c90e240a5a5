import * as z from 'zod/mini';

/** A whole number in a query. */
export function count(minimum: number) {
  const digits = z.string().check(z.regex(/^\d{1,15}$/, 'must be a whole number'));
  return z.optional(z.pipe(z.pipe(digits, z.transform(Number)), z.number().check(z.minimum(minimum))));
}

/** The fields that ask for a page of a listing whose items have no id to go on from. */
export const paged = () => ({ offset: count(0), limit: count(1) });

/** Reads no further than the page's end. With neither field, the page is the whole listing. */
export async function* pageOf<Item>(
  items: Iterable<Item> | AsyncIterable<Item>,
  { offset = 0, limit = Number.POSITIVE_INFINITY }: { offset?: number; limit?: number },
): AsyncGenerator<Item> {
  let seen = 0;
  for await (const item of items) {
    if (++seen > offset) yield item;
    if (seen >= offset + limit) return;
  }
}
