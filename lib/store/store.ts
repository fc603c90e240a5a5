import { join } from 'node:path';
import { AclTable } from './acl-entries.ts';
import { BrokerUsageTable } from './broker-usage.ts';
import type { Driver, Sql, TransactionOptions } from './driver.ts';
import { migrate } from './schema.ts';
import { SessionTable } from './sessions.ts';
import { TaskTable } from './tasks.ts';
import { TokenTable } from './tokens.ts';

/** The tables, inside a transaction or outside one. */
export class Tables {
  readonly sessions: SessionTable;
  readonly tasks: TaskTable;
  readonly tokens: TokenTable;
  readonly acl: AclTable;
  readonly brokerUsage: BrokerUsageTable;

  constructor(sql: Sql) {
    this.sessions = new SessionTable(sql);
    this.tasks = new TaskTable(sql);
    this.tokens = new TokenTable(sql);
    this.acl = new AclTable(sql);
    this.brokerUsage = new BrokerUsageTable(sql);
  }
}

/** Read from the store itself. Write in a transaction, and await nothing there but its tables. */
export class Store extends Tables {
  /** Tells this state directory's sessions from those of other hosts that share the database. */
  readonly host: string;
  readonly #driver: Driver;

  constructor(driver: Driver, host: string) {
    super(driver);
    this.#driver = driver;
    this.host = host;
  }

  transaction<Result>(work: (tables: Tables) => Promise<Result>, options?: TransactionOptions): Promise<Result> {
    return this.#driver.transaction((sql) => work(new Tables(sql)), options);
  }

  /** Where the head of this host's audit chain in `recordsDir` is kept. */
  heads(recordsDir: string) {
    const chain = `${this.host}:${recordsDir}`;
    const upsert = 'INSERT INTO audit_heads VALUES (?, ?) ON CONFLICT (chain) DO UPDATE SET head = excluded.head';
    return {
      read: async () => {
        const [row] = await this.#driver.query<{ head: string }>('SELECT head FROM audit_heads WHERE chain = ?', [
          chain,
        ]);
        return row?.head;
      },
      write: async (head: string) => {
        await this.#driver.transaction((sql) => sql.query(upsert, [chain, head]), { unsynced: true });
      },
    };
  }

  close(): Promise<void> {
    return this.#driver.close();
  }
}

export interface StoreOptions {
  stateDir: string;
  project: string;
  /** A PostgreSQL URL, in place of the SQLite file in `stateDir`. */
  url?: string;
}

export async function openStore({ stateDir }: StoreOptions): Promise<Store> {
  const { SqliteDriver } = await import('./sqlite.ts');
  const driver = await SqliteDriver.open(join(stateDir, 'state.db'));
  try {
    await migrate(driver);
  } catch (error) {
    await driver.close();
    throw error;
  }
  return new Store(driver, 'local');
}
