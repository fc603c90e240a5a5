import { closeSync, openSync, statSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import { errnoOf, messageOf, SupervisorError } from '../common/errors.ts';
import { monotonicMs } from '../system/clock.ts';
import { unsuspended } from '../system/suspension.ts';
import { type Driver, type Sql, type SqlValue, type TransactionOptions, withoutNuls } from './driver.ts';

/** How long to wait for another process's transaction. */
const BUSY_TIMEOUT_MS = 10_000;
const LOCKED = 'database is locked';

/** One connection, shared by turns so that no query lands inside someone else's transaction. */
export class SqliteDriver implements Driver {
  readonly now = "CAST(unixepoch('subsec') * 1000 AS INTEGER)";
  readonly #path: string;
  readonly #database: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();
  readonly #inTurn: Sql = { now: this.now, query: async (text, params) => this.#run(text, params) };
  #turn: Promise<unknown> = Promise.resolve();

  static async open(path: string): Promise<SqliteDriver> {
    const driver = new SqliteDriver(path);
    const setUp = async () => driver.#exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL');
    await driver.#whenFree(() => unsuspended(setUp));
    return driver;
  }

  private constructor(path: string) {
    this.#path = path;
    createPrivately(path);
    this.#database = new DatabaseSync(path, { timeout: 0 });
  }

  query<Row>(text: string, params?: readonly SqlValue[]): Promise<Row[]> {
    const run = async () => this.#run<Row>(text, params);
    // A reader holds nobody up.
    return this.#takeTurn(() => this.#whenFree(/^\s*SELECT/.test(text) ? run : () => unsuspended(run)));
  }

  transaction<Result>(work: (sql: Sql) => Promise<Result>, { unsynced }: TransactionOptions = {}): Promise<Result> {
    let hasBegun = false;
    const attempt = async () => {
      try {
        this.#exec(`${unsynced ? '' : 'PRAGMA synchronous = FULL; '}BEGIN IMMEDIATE`);
        hasBegun = true;
        const result = await work(this.#inTurn);
        this.#exec('COMMIT');
        return result;
      } finally {
        if (this.#database.isOpen && this.#database.isTransaction) this.#exec('ROLLBACK');
        if (!unsynced) this.#exec('PRAGMA synchronous = NORMAL');
      }
    };
    return this.#takeTurn(() =>
      this.#whenFree(
        () => unsuspended(attempt),
        () => !hasBegun,
      ),
    );
  }

  async hasTable(name: string): Promise<boolean> {
    return (await this.query('SELECT name FROM sqlite_schema WHERE name = ?', [name])).length > 0;
  }

  close(): Promise<void> {
    const close = async () => {
      this.#statements.clear();
      if (this.#database.isOpen) this.#database.close();
    };
    return this.#takeTurn(() => unsuspended(close));
  }

  #takeTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => {});
    return result;
  }

  /** SQLite's own busy handler would block the event loop, and with it every stream that the broker relays. */
  async #whenFree<Result>(attempt: () => Promise<Result>, mayRepeat = () => true): Promise<Result> {
    const deadline = monotonicMs() + BUSY_TIMEOUT_MS;
    for (let pause = 1; ; pause = Math.min(pause * 2, 30)) {
      try {
        return await attempt();
      } catch (error) {
        // A statement's error carries SQLite's message, but not its code.
        const isBusy = messageOf((error as Error).cause) === LOCKED && mayRepeat();
        if (!isBusy || (monotonicMs() > deadline && !this.#isMoving())) throw error;
        await delay(pause * (0.5 + Math.random()));
      }
    }
  }

  /** Others are committing, so this is a long queue and not one transaction that is stuck. */
  #isMoving(): boolean {
    const writtenAt = statSync(`${this.#path}-wal`, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    return Math.abs(Date.now() - writtenAt) < BUSY_TIMEOUT_MS;
  }

  #run<Row>(text: string, params?: readonly SqlValue[]): Row[] {
    try {
      const statement = this.#statements.get(text) ?? this.#database.prepare(text);
      this.#statements.set(text, statement);
      return statement.all(...withoutNuls(params)) as Row[];
    } catch (error) {
      throw this.#unavailable(error);
    }
  }

  #exec(text: string): void {
    try {
      this.#database.exec(text);
    } catch (error) {
      throw this.#unavailable(error);
    }
  }

  #unavailable(cause: unknown): SupervisorError {
    const why = messageOf(cause);
    return new SupervisorError('unavailable', `the store failed: ${why}`, {
      at: this.#path,
      hint: hintFor(why),
      cause,
    });
  }
}

function hintFor(why: string): string | undefined {
  if (why === LOCKED) return 'the process that holds the lock may be suspended: resume it or end it';
  if (!/not a database|malformed/.test(why)) return undefined;
  return 'it is damaged: stop `serve` and move `state.db*` away, after which `ps` ends any agents that are left; the audit chain stays, but tasks, tokens, stored ACL entries and consent start empty';
}

/** SQLite would create the file readable by all. An existing one is left unopened: a close drops SQLite's locks. */
function createPrivately(path: string): void {
  try {
    closeSync(openSync(path, 'wx', 0o600));
  } catch (error) {
    if (errnoOf(error) !== 'EEXIST') throw error;
  }
}
