import type { Sql } from './driver.ts';

export type BrokerUsage = { provider: string; model: string; requests: number; refusals: number };

/** What each session asked of the broker, by model. */
export class BrokerUsageTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  async add(sessionId: string, { provider, model, requests, refusals }: BrokerUsage): Promise<void> {
    const text = `INSERT INTO broker_usage VALUES (?, ?, ?, ?, ?) ON CONFLICT (session_id, provider, model) DO UPDATE
      SET requests = broker_usage.requests + excluded.requests, refusals = broker_usage.refusals + excluded.refusals`;
    await this.#sql.query(text, [sessionId, provider, model, requests, refusals]);
  }

  of(sessionId: string): Promise<BrokerUsage[]> {
    const text =
      'SELECT provider, model, requests, refusals FROM broker_usage WHERE session_id = ? ORDER BY provider, model';
    return this.#sql.query(text, [sessionId]);
  }

  async remove(sessionId: string): Promise<void> {
    await this.#sql.query('DELETE FROM broker_usage WHERE session_id = ?', [sessionId]);
  }
}
