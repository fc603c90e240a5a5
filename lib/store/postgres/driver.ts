import { createHash } from 'node:crypto';
import type pg from 'pg';
import type { SupervisorError } from '../../common/errors.ts';
import { monotonicMs } from '../../system/clock.ts';
import { unsuspended } from '../../system/suspension.ts';
import { type Driver, type Sharing, type Sql, type SqlValue, withoutNuls } from '../driver.ts';
import { ignore, openPool } from './connection.ts';
import { databaseFailure } from './failure.ts';
import { Subscription } from './subscription.ts';
import { credentialTest } from './url.ts';

/** One project's schema in a database that several hosts share. It connects when first asked, and again after a failure. */
export class PostgresDriver implements Driver, Sharing {
  readonly now = 'CAST(EXTRACT(EPOCH FROM statement_timestamp()) * 1000 AS BIGINT)';
  readonly prelude: readonly string[];
  readonly opensDatabase: Sharing['opensDatabase'];
  readonly #schema: string;
  readonly #begin: string;
  readonly #pool: pg.Pool;
  readonly #subscription: Subscription;
  #turn: Promise<unknown> = Promise.resolve();
  #failure: { at: number; error: SupervisorError } | undefined;

  constructor(url: string, project: string) {
    const digest = createHash('sha256').update(project).digest();
    // The digest keeps apart the names that the readable part runs together.
    const readable = project.toLowerCase().replace(/\W/g, '_').slice(0, 40);
    const schema = `bernstein_${readable}_${digest.toString('hex', 0, 4)}`;
    this.opensDatabase = credentialTest(url);
    // `IF NOT EXISTS` would need the right to create even where an administrator has made the schema.
    this.prelude = [`DO $$ BEGIN IF to_regnamespace('${schema}') IS NULL THEN CREATE SCHEMA ${schema}; END IF; END $$`];
    this.#schema = schema;
    // A stricter level would take its snapshot before it had the lock, and miss the last holder's writes.
    this.#begin = `BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(${digest.readBigInt64BE()})`;
    this.#pool = openPool(url, schema);
    this.#subscription = new Subscription(url, schema);
  }

  query<Row>(text: string, params?: readonly SqlValue[]): Promise<Row[]> {
    return this.#run(this.#pool, text, params);
  }

  /** Every commit is synced, since here an agent can outlive a crash of the database. */
  transaction<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result> {
    const askedAt = monotonicMs();
    // Waiting here and not for the lock leaves the pool to the reads. A queue behind a dead database fails as one.
    const result = this.#turn.then(() =>
      this.#failure && this.#failure.at > askedAt
        ? Promise.reject(this.#failure.error)
        : unsuspended(() => this.#transact(work)),
    );
    this.#turn = result.catch(ignore);
    return result;
  }

  async hasTable(name: string): Promise<boolean> {
    const text = 'SELECT tablename FROM pg_tables WHERE schemaname = ? AND tablename = ?';
    return (await this.query(text, [this.#schema, name])).length > 0;
  }

  async steadyForMs(): Promise<number> {
    const [row] = await this.query<{ uptime: number }>(
      'SELECT CAST(EXTRACT(EPOCH FROM now() - pg_postmaster_start_time()) * 1000 AS BIGINT) AS uptime',
    );
    return Math.min(row?.uptime ?? 0, monotonicMs() - (this.#failure?.at ?? -Infinity));
  }

  async notify(payload: string): Promise<void> {
    await this.query('SELECT pg_notify(?, ?)', [this.#schema, payload]);
  }

  listen(hear: (payload: string) => void): Promise<void> {
    return this.#subscription.keep(hear).catch((error) => Promise.reject(databaseFailure(error)));
  }

  async close(): Promise<void> {
    this.#subscription.close();
    await this.#turn;
    await this.#pool.end();
  }

  async #transact<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result> {
    const client = await this.#pool.connect().catch(this.#fail);
    let isBroken = false;
    const query = <Row>(text: string, params?: readonly SqlValue[]) =>
      this.#run<Row>(client, text, params).catch((error) => {
        isBroken = true;
        throw error;
      });
    try {
      await query(this.#begin);
      const result = await work({ now: this.now, query });
      await query('COMMIT');
      return result;
    } catch (error) {
      // Dropping a broken connection rolls back too, and does not wait on it again.
      if (!isBroken) await query('ROLLBACK').catch(ignore);
      throw error;
    } finally {
      client.release(isBroken);
    }
  }

  async #run<Row>(on: pg.Pool | pg.PoolClient, text: string, params?: readonly SqlValue[]): Promise<Row[]> {
    let count = 0;
    const numbered = text.replaceAll('?', () => `$${++count}`);
    return (await on.query(numbered, withoutNuls(params)).catch(this.#fail)).rows;
  }

  readonly #fail = (cause: unknown): never => {
    const error = databaseFailure(cause);
    if (error.code === 'unavailable') this.#failure = { at: monotonicMs(), error };
    throw error;
  };
}
