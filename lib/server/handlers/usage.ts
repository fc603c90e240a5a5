import * as z from 'zod/mini';
import { GROUPINGS, type Grouping } from '../../store/spending.ts';
import { handler } from '../handler.ts';
import { paged, pageOf } from '../paging.ts';

const GROUPING = `(${GROUPINGS.join('|')})`;

export const USAGE_HANDLERS = {
  usage: handler(
    () => ({
      since: z.optional(z.iso.datetime({ offset: true })),
      by: z.optional(z.string().check(z.regex(new RegExp(`^${GROUPING}(,${GROUPING})*$`)))),
      ...paged(),
    }),
    async ({ supervisor }, { since, by = 'role', ...page }) => {
      const groupings = [...new Set(by.split(','))] as Grouping[];
      return pageOf(await supervisor.store.spending.since(since ? Date.parse(since) : 0, groupings), page);
    },
  ),
};
