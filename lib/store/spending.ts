// What model calls cost, by session, hour and model. No row is ever pruned.
//
// A request under way has a row of its own, a hold, with the most that it could cost and with an estimate. The hold
// counts as the first while its process renews it, and as the second once it has lapsed. So a crash needs no recovery.
import type { Limit, LimitSpent, Payer } from '../common/budget.ts';
import type { Sql, SqlValue } from './driver.ts';
import { OF_RECENT_SESSIONS } from './listing.ts';

/** The four counts do not overlap. Reasoning is part of the output. `usd` is null when a model has no price. */
export type Cost = {
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  usd: number | null;
};
export type Usage = Cost & { requests: number; estimated_requests: number };
export type Charge = Usage & { provider: string; model: string };

export type Spender = { id: string; role: string; task_id: string | null; payer: Payer };
export type Hold = { request: string; estimate: Charge; most: { usd: number; tokens: number } };

export const GROUPINGS = ['role', 'model', 'day', 'task', 'hour', 'session'] as const;
export type Grouping = (typeof GROUPINGS)[number];
export type UsageRow = Partial<Record<Grouping, string | null>> & Usage;

/** How long a hold lasts unrenewed. */
export const HOLD_MS = 8000;

const HOUR_MS = 3_600_000;
/** An agent chooses the names, so past this many rows in an hour a session's other models are counted together. */
const MAX_MODELS = 100;

const COUNTS = [
  'requests',
  'estimated_requests',
  'input_tokens',
  'output_tokens',
  'cache_read_tokens',
  'cache_write_tokens',
] as const;
const TOKENS = 'input_tokens + output_tokens + cache_read_tokens + cache_write_tokens';
const SUMS = `${COUNTS.map((name) => `CAST(COALESCE(SUM(${name}), 0) AS BIGINT) AS ${name}`).join(', ')},
  CASE WHEN MAX(unpriced) = 1 THEN NULL ELSE COALESCE(SUM(usd), 0) END AS usd`;
const COLUMNS = `session_id, hour, provider, model, request, role, task_id, tree, line, roles, last_at,
  held_until, held_usd, held_tokens, unpriced, usd, ${COUNTS.join(', ')}`;
const GROUPED_BY = {
  role: 'role',
  model: 'model',
  day: 'hour / 24',
  task: 'task_id',
  hour: 'hour',
  session: 'session_id',
};

export class SpendingTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  async add(spender: Spender, charge: Charge): Promise<void> {
    await this.#write(spender, charge);
  }

  async hold(spender: Spender, hold: Hold): Promise<void> {
    await this.#write(spender, hold.estimate, hold);
  }

  async renew(sessionId: string, request: string): Promise<void> {
    const { now } = this.#sql;
    const text = `UPDATE spending SET held_until = ${now} + ${HOLD_MS}, hour = ${now} / ${HOUR_MS}, last_at = ${now}
      WHERE session_id = ? AND request = ?`;
    await this.#sql.query(text, [sessionId, request]);
  }

  async release(sessionId: string, request: string): Promise<void> {
    await this.#sql.query('DELETE FROM spending WHERE session_id = ? AND request = ?', [sessionId, request]);
  }

  /** Each of the payer's limits, with what has been spent and the most that requests under way could add. */
  async against({ line, limits }: Payer): Promise<(LimitSpent & { held: number })[]> {
    const standings = [];
    for (const limit of limits) standings.push({ ...limit, ...(await this.#sum(limit, line[0] ?? '')) });
    return standings;
  }

  async of(sessionId: string): Promise<Usage> {
    const text = `SELECT ${SUMS} FROM spending WHERE session_id = ? AND ${this.#isCharged}`;
    return (await this.#sql.query<Usage>(text, [sessionId])).map(rounded)[0] as Usage;
  }

  /** A row is counted whole if any of it is from `since` or later. */
  since(since: number, by: readonly Grouping[]): Promise<UsageRow[]> {
    return this.#sums(by, 'hour >= ? AND last_at >= ?', [Math.floor(since / HOUR_MS), since]);
  }

  /** Of this host's sessions that are unfinished, or ended after `time`. */
  recent(time: number, host: string): Promise<UsageRow[]> {
    return this.#sums(['session', 'role', 'model'], OF_RECENT_SESSIONS, [time, host]);
  }

  get #isCharged(): string {
    return `held_until < ${this.#sql.now}`;
  }

  async #sum({ key, of }: Limit, tree: string): Promise<{ spent: number; held: number }> {
    const [charged, held] = key === 'tokens' ? [TOKENS, 'held_tokens'] : ['usd', 'held_usd'];
    const midnight = `${this.#sql.now} / ${24 * HOUR_MS} * 24`;
    const today = `hour >= ${midnight} - 1 AND (hour >= ${midnight} OR NOT ${this.#isCharged})`;
    const [where, params] =
      key === 'usd_per_day'
        ? [`${today} AND replace(roles, ?, '') <> roles`, [of === null ? '/' : `/${of}/`]]
        : ["tree = ? AND replace(line, ?, '') <> line", [tree, `/${of}/`]];
    const text = `SELECT CAST(SUM(CASE WHEN ${this.#isCharged} THEN ${charged} END) AS DOUBLE PRECISION) AS spent,
      SUM(CASE WHEN NOT ${this.#isCharged} THEN ${held} END) AS held FROM spending WHERE ${where}`;
    const [row] = await this.#sql.query<{ spent: number | null; held: number | null }>(text, params);
    return { spent: round(row?.spent ?? 0), held: row?.held ?? 0 };
  }

  async #sums(by: readonly Grouping[], where: string, params: SqlValue[]): Promise<UsageRow[]> {
    const keys = by.map((name) => `${GROUPED_BY[name]} AS "${name}"`).join(', ');
    const order = by.map((_, index) => index + 1).join(', ');
    const text = `SELECT ${keys}, ${SUMS} FROM spending WHERE ${where} AND ${this.#isCharged}
      GROUP BY ${order} ORDER BY ${order}`;
    const isoAt = (hours: number) => new Date(hours * HOUR_MS).toISOString();
    return (await this.#sql.query<UsageRow>(text, params)).map((row) => ({
      ...rounded(row),
      ...('day' in row && { day: isoAt(Number(row.day) * 24).slice(0, 10) }),
      ...('hour' in row && { hour: isoAt(Number(row.hour)) }),
    }));
  }

  #write({ id, role, task_id, payer }: Spender, charge: Charge, hold?: Hold): Promise<unknown> {
    const { now } = this.#sql;
    const hour = `${now} / ${HOUR_MS}`;
    const others = `SELECT COUNT(*) FROM spending WHERE session_id = ? AND hour = ${hour} AND request = '' AND model <> ?`;
    const model = `CASE WHEN (${others}) < ${MAX_MODELS} THEN ? ELSE '(other models)' END`;
    const text = `INSERT INTO spending (${COLUMNS})
      VALUES (?, ${hour}, ?, ${model}, ?, ?, ?, ?, ?, ?, ${now}, ${hold ? `${now} + ${HOLD_MS}` : 0}, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (session_id, request, hour, provider, model) DO UPDATE SET last_at = excluded.last_at,
      unpriced = CASE WHEN excluded.unpriced = 1 THEN 1 ELSE spending.unpriced END,
      ${['usd', ...COUNTS].map((name) => `${name} = spending.${name} + excluded.${name}`).join(', ')}`;
    return this.#sql.query(text, [
      ...[id, charge.provider, id, charge.model, charge.model, hold?.request ?? '', role, task_id],
      ...[payer.line[0] ?? id, `/${payer.line.join('/')}/`, `/${payer.roles.join('/')}/`],
      ...[hold?.most.usd ?? 0, hold?.most.tokens ?? 0, Number(charge.usd === null), charge.usd ?? 0],
      ...COUNTS.map((name) => charge[name]),
    ]);
  }
}

/** Ten dimes make a dollar. */
function round(usd: number): number {
  return Math.round(usd * 1e9) / 1e9;
}

function rounded<Row extends Cost>(row: Row): Row {
  return { ...row, usd: row.usd === null ? null : round(row.usd) };
}
