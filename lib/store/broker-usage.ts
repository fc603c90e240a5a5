import type { Sql } from './driver.ts';
import { OF_RECENT_SESSIONS } from './listing.ts';

/** `requests` were relayed, and `refusals` were not. `model` is empty for a model list, and where none could be read. */
export type BrokerUsage = { provider: string; model: string; requests: number; refusals: number };

/** An agent chooses the names, so past this many the rest are counted together. */
const MAX_MODELS = 100;
const OTHER_MODELS = '(other models)';

/** What each session asked of the broker, by model. */
export class BrokerUsageTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  async add(sessionId: string, usage: BrokerUsage): Promise<void> {
    const { provider, requests, refusals } = usage;
    const rows = await this.of(sessionId);
    const hasRoom = rows.length < MAX_MODELS || rows.some(({ model }) => model === usage.model);
    const text = `INSERT INTO broker_usage VALUES (?, ?, ?, ?, ?) ON CONFLICT (session_id, provider, model) DO UPDATE
      SET requests = broker_usage.requests + excluded.requests, refusals = broker_usage.refusals + excluded.refusals`;
    await this.#sql.query(text, [sessionId, provider, hasRoom ? usage.model : OTHER_MODELS, requests, refusals]);
  }

  of(sessionId: string): Promise<BrokerUsage[]> {
    const text =
      'SELECT provider, model, requests, refusals FROM broker_usage WHERE session_id = ? ORDER BY provider, model';
    return this.#sql.query(text, [sessionId]);
  }

  /** Of this host's sessions that are unfinished, or ended after `time`. */
  since(time: number, host: string): Promise<(BrokerUsage & { session_id: string })[]> {
    const text = `SELECT session_id, provider, model, requests, refusals FROM broker_usage WHERE ${OF_RECENT_SESSIONS}`;
    return this.#sql.query(text, [time, host]);
  }

  async remove(sessionId: string): Promise<void> {
    await this.#sql.query('DELETE FROM broker_usage WHERE session_id = ?', [sessionId]);
  }
}
