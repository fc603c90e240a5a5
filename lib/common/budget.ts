/** `usd` and `tokens` cover a session with its restarts and sub-agents. `usd_per_day` covers a UTC day. */
export type Budget = { usd?: number; tokens?: number; usd_per_day?: number };

/** `of` is whose spending counts: a session, by the id of its first run; or for a day, a role, and if null the project. */
export type Limit = { key: keyof Budget; limit: number; of: string | null };

export type LimitSpent = Limit & { spent: number };

/** Whom a brokered session's spending is charged to, and the limits that it must all stay within. */
export type Payer = {
  /** From the top of its tree down to itself, each session by the id of its first run. */
  line: readonly string[];
  /** Those sessions' roles. */
  roles: readonly string[];
  limits: readonly Limit[];
};

/** Dollars for a million tokens. */
export type Price = { input: number; output: number; cache_read?: number; cache_write?: number };

export const isSpent = ({ spent, limit }: LimitSpent) => spent >= limit;

export function formatUsd(usd: number): string {
  if (!(usd > 0 && usd < 0.1)) return `$${usd.toFixed(2)}`;
  const digits = Number(usd.toPrecision(2)).toFixed(9);
  return `$${digits.replace(/(?<=\.\d\d+?)0+$/, '')}`;
}

/** As in "the daily budget of the role `qa`". */
export function nameOfLimit({ key, of }: Limit): string {
  if (key === 'usd_per_day') return `the daily budget of ${of === null ? 'the project' : `the role \`${of}\``}`;
  return `the ${key === 'tokens' ? 'token ' : ''}budget of ${of}`;
}

/** As in "$5.20 of $5.00". */
export function amountsOf({ key, spent, limit }: LimitSpent): string {
  return key === 'tokens' ? `${spent} of ${limit} tokens` : `${formatUsd(spent)} of ${formatUsd(limit)}`;
}

export function explainSpent(spent: LimitSpent): { message: string; hint: string } {
  const { key } = spent;
  const hints = {
    usd: 'a new launch starts afresh; the amount is `--budget` or `budget.usd` in the profile',
    tokens: 'a new launch starts afresh; the amount is `budget.tokens` in the profile',
    usd_per_day: 'it starts afresh at midnight UTC; the amount is `budget.usd_per_day` in the profile',
  };
  return { message: `${nameOfLimit(spent)} is spent: ${amountsOf(spent)}`, hint: hints[key] };
}
