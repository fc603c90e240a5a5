import type { Sql } from './driver.ts';

/** The hosts that share a database. Their heartbeats stand for the runners whose locks only they can see. */
export class HostTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  async expireIn(id: string, milliseconds: number): Promise<void> {
    const text = `INSERT INTO hosts VALUES (?, ${this.#sql.now} + ?)
      ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at`;
    await this.#sql.query(text, [id, milliseconds]);
  }
}
