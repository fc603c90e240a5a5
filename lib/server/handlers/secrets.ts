import * as z from 'zod/mini';
import { parseDuration } from '../../common/duration.ts';
import { UsageError } from '../../common/errors.ts';
import { text } from '../../common/validate.ts';
import { readSecret } from '../../sessions/secrets.ts';
import { createToken, listTokens, revokeToken } from '../../sessions/user-tokens.ts';
import { handler } from '../handler.ts';
import { paged, pageOf } from '../paging.ts';

const DEFAULT_LIFETIME = '30d';
const MAX_LIFETIME = '10y';

export const SECRET_HANDLERS = {
  readSecret: handler(
    () => ({ secret: z.string() }),
    async ({ supervisor, access }, { secret }) => ({
      name: secret,
      value: await readSecret(supervisor, access, secret),
    }),
  ),

  listTokens: handler(paged, async ({ supervisor }, page) => pageOf(await listTokens(supervisor), page)),
  createToken: handler(
    () => ({ principal: text(256, 1), expires: z.optional(text(32, 1)) }),
    ({ supervisor, access }, { principal, expires = DEFAULT_LIFETIME }) => {
      const lifetimeMs = parseDuration(expires);
      if (lifetimeMs > parseDuration(MAX_LIFETIME)) throw new UsageError(`a token lasts at most ${MAX_LIFETIME}`);
      return createToken(supervisor, access.caller.principal, principal, lifetimeMs);
    },
  ),
  revokeToken: handler(
    () => ({ id: z.string() }),
    ({ supervisor, access }, { id }) => revokeToken(supervisor, access.caller.principal, id),
  ),
};
