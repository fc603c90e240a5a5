import { randomBytes } from 'node:crypto';
import { sha256 } from '../system/sha256.ts';
import { insert, type Sql } from './driver.ts';

/** A person's or a CI job's; an agent's; a runner's, for its reports; or the one with which a pod fetches its plan. */
export type TokenKind = 'user' | 'lease' | 'runner' | 'launch';

export type StoredToken = {
  hash: string;
  kind: TokenKind;
  principal: string;
  session_id: string | null;
  created_at: number;
  expires_at: number | null;
};

export function newToken(kind: string): string {
  return `bs_${kind}_${randomBytes(32).toString('hex')}`;
}

/** A token has 256 random bits, so a plain hash is as good as a slow one. */
export function hashToken(token: string): string {
  return sha256(token);
}

/** Holds hashes only. */
export class TokenTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  add(token: string, fields: Omit<StoredToken, 'hash' | 'created_at'>): Promise<void> {
    return insert(this.#sql, 'tokens', { hash: hashToken(token), created_at: Date.now(), ...fields });
  }

  /** Finds a token unless it has expired. */
  async find(token: string): Promise<StoredToken | undefined> {
    const text = `SELECT * FROM tokens WHERE hash = ? AND (expires_at IS NULL OR expires_at > ${this.#sql.now})`;
    return (await this.#sql.query<StoredToken>(text, [hashToken(token)]))[0];
  }

  ofUsers(): Promise<StoredToken[]> {
    return this.#sql.query("SELECT * FROM tokens WHERE session_id IS NULL AND kind = 'user' ORDER BY created_at, hash");
  }

  async remove(hash: string): Promise<void> {
    await this.#sql.query('DELETE FROM tokens WHERE hash = ?', [hash]);
  }

  /** True for only one of those that present a session's launch token. */
  async spendLaunch(sessionId: string): Promise<boolean> {
    const text = "DELETE FROM tokens WHERE session_id = ? AND kind = 'launch' RETURNING hash";
    return (await this.#sql.query(text, [sessionId])).length > 0;
  }

  /** The runner's token outlasts the lease, since the exit is reported after it. */
  async removeLeased(sessionId: string): Promise<void> {
    await this.#sql.query("DELETE FROM tokens WHERE session_id = ? AND kind <> 'runner'", [sessionId]);
  }

  async removeAll(sessionId: string): Promise<void> {
    await this.#sql.query('DELETE FROM tokens WHERE session_id = ?', [sessionId]);
  }
}
