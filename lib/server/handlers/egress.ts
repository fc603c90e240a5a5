import { setImmediate as nextTurn } from 'node:timers/promises';
import * as z from 'zod/mini';
import { text } from '../../common/validate.ts';
import type { Selection } from '../../rules/acl/types.ts';
import { isSideTraffic } from '../../rules/adapters/hosts.ts';
import { canBeAllowed } from '../../rules/egress/explain.ts';
import { canonicalHost } from '../../rules/egress/host.ts';
import { compileRules, judgeHost } from '../../rules/egress/judge.ts';
import { ruleFor } from '../../rules/egress/rule.ts';
import { MAX_ROWS, OTHERS, REASONS } from '../../rules/egress/types.ts';
import { allowHosts, countEgress, revokeHosts, storedHostsOf } from '../../sessions/egress.ts';
import { rulesInForce } from '../../sessions/egress-rules.ts';
import type { Store } from '../../store/store.ts';
import { handler } from '../handler.ts';
import { paged, pageOf } from '../paging.ts';

const RECENT_MS = 24 * 3_600_000;

const change = () => ({
  hosts: z.readonly(z.array(text(1024, 1)).check(z.minLength(1), z.maxLength(1000))),
  role: z.optional(text(256)),
});

export const EGRESS_HANDLERS = {
  listHosts: handler(paged, async ({ supervisor }, page) => pageOf(await supervisor.store.egress.hosts(), page)),
  allowHosts: handler(change, ({ supervisor, access }, input) =>
    allowHosts(supervisor, access.caller.principal, input),
  ),
  revokeHosts: handler(change, ({ supervisor, access }, input) =>
    revokeHosts(supervisor, access.caller.principal, input),
  ),

  refusedHosts: handler(paged, async ({ supervisor, permitted }, page) =>
    pageOf(offers(supervisor.store, permitted()), page),
  ),

  reportEgress: handler(
    () => {
      const count = z.int().check(z.minimum(0));
      const row = z.strictObject({
        host: text(256).check(z.refine((host) => host === OTHERS.host || canonicalHost(host) === host)),
        port: count.check(z.maximum(65535)),
        allowed: count,
        refused: count,
        reason: z.optional(z.enum(REASONS)),
      });
      const rows = z.optional(z.array(row).check(z.maxLength(2 * MAX_ROWS + 1)));
      return { session: z.string(), rows, last: z.optional(z.boolean()) };
    },
    async ({ supervisor }, { session: id, rows = [], last = false }) => {
      const session = await supervisor.store.sessions.require(id);
      await countEgress(supervisor, id, rows, last);
      return rulesInForce(supervisor, session);
    },
  ),
};

/** `rule` is what to give to `allowHosts`. A host that has been stored since is left out, as is side traffic. */
async function* offers(store: Store, among: Selection) {
  const byRole = new Map<string, ReturnType<typeof compileRules>>();
  for (const { subject, ...session } of await store.egress.refusedSessions(Date.now() - RECENT_MS, store.host, among)) {
    const { role, session_id } = session;
    const rules =
      byRole.get(role) ?? compileRules([{ mode: 'enforce', allow: await storedHostsOf(store, role), deny: [] }]);
    byRole.set(role, rules);
    for (const { reason, ...row } of await store.egress.of(session_id)) {
      if (!reason || !canBeAllowed(reason) || isSideTraffic(subject?.adapter ?? '', row.host)) continue;
      const verdict = judgeHost(rules, row);
      const isSettled = verdict.allowed && (verdict.exact || reason !== 'private');
      if (!isSettled) yield { ...session, ...row, reason, rule: ruleFor(row) };
    }
    // A session's rows may give nothing to send, and so no other pause.
    await nextTurn();
  }
}
