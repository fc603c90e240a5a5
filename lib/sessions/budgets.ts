import { explainSpent, isSpent, type LimitSpent, type Payer } from '../common/budget.ts';
import type { Session } from '../store/sessions.ts';
import type { Tables } from '../store/store.ts';

/** A session that was launched before spending was metered has no limits, and pays for itself. */
export function payerOf({ id, role, payer }: Pick<Session, 'id' | 'role' | 'payer'>): Payer {
  return payer ?? { line: [id], roles: [role], limits: [] };
}

/** Each limit over a session, and what has been spent of it. */
async function budgetOf({ spending }: Pick<Tables, 'spending'>, payer: Payer | null): Promise<LimitSpent[]> {
  return payer ? (await spending.against(payer)).map(({ key, of, limit, spent }) => ({ key, of, limit, spent })) : [];
}

/** What a session itself has used, which is not known without the broker, and its budget. */
export async function spendingOf(store: Pick<Tables, 'spending'>, { id, payer }: Session) {
  const usage = await store.spending.of(id);
  const isMetered = payer !== null || usage.requests > 0;
  return { usd: isMetered ? usage.usd : null, usage: isMetered ? usage : null, budget: await budgetOf(store, payer) };
}

/** For the note at a session's end. */
export async function budgetWarnings(
  store: Pick<Tables, 'spending' | 'brokerUsage'>,
  { id, payer }: Session,
): Promise<string[]> {
  const limits = await budgetOf(store, payer);
  const spent = limits.filter(isSpent);
  if (spent.length > 0) return spent.map(explainSpent).map(({ message, hint }) => `${message} (${hint})`);
  if (limits.every(({ key }) => key === 'tokens')) return [];

  // claude answers a refusal by going on with an older model, and does not say so.
  const refused = (await store.brokerUsage.of(id)).find(({ model, requests }) => model !== '' && requests === 0);
  if (refused === undefined) return [];
  const hint =
    "under a budget in dollars, a model must be admitted and have a price: see `prices` in the operator's settings";
  return [`the broker refused every request for \`${refused.model}\` (${hint})`];
}

/** What a listed session has cost, null if that is not known, and while it is unfinished, its budget. */
export async function spendingInList(store: Pick<Tables, 'spending'>, { id, payer, ended_at }: Session) {
  return {
    usd: payer && (await store.spending.of(id)).usd,
    budget: ended_at === null ? await budgetOf(store, payer) : [],
  };
}
