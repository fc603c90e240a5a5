import * as z from 'zod/mini';
import { ITEM_KINDS, MAX_ITEM_LENGTH } from '../../common/consent.ts';
import { isoTime } from '../../common/duration.ts';
import { text } from '../../common/validate.ts';
import { grantTrust, pendingOf, revokeTrust } from '../../sessions/trust.ts';
import { handler } from '../handler.ts';
import { paged, pageOf } from '../paging.ts';

export const TRUST_HANDLERS = {
  listTrust: handler(paged, async ({ supervisor }, page) => {
    const granted = (await supervisor.store.trust.items()).flatMap(({ kind, value, granted_at }) =>
      granted_at === null ? [] : { kind, value, granted_at: isoTime(granted_at) },
    );
    return pageOf(granted, page);
  }),

  pendingTrust: handler(
    () => ({ variables: z.optional(z.array(text(4096))), workdir: z.optional(text(4096, 1)) }),
    ({ supervisor }, { variables = [], workdir }) => pendingOf(supervisor, variables, workdir),
  ),

  grantTrust: handler(
    () => ({
      items: z.readonly(z.array(z.strictObject({ kind: z.enum(ITEM_KINDS), value: text(MAX_ITEM_LENGTH, 1) }))),
      change: z.optional(text(64)),
    }),
    async ({ supervisor }, { items, change }) => {
      await grantTrust(supervisor, items, change);
      return {};
    },
  ),

  revokeTrust: handler(
    () => ({}),
    async ({ supervisor }) => {
      await revokeTrust(supervisor);
      return {};
    },
  ),
};
