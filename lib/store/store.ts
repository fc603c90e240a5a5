import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { AclTable } from './acl-entries.ts';
import { BrokerUsageTable } from './broker-usage.ts';
import type { Database, Sharing, Sql, TransactionOptions } from './driver.ts';
import { EgressTable } from './egress.ts';
import { HostTable } from './hosts.ts';
import { migrating } from './schema.ts';
import { SessionTable } from './sessions.ts';
import { SpendingTable } from './spending.ts';
import { SqliteDriver } from './sqlite.ts';
import { readOrCreate } from './state-directory.ts';
import { TaskTable } from './tasks.ts';
import { TokenTable } from './tokens.ts';
import { TrustTable } from './trust.ts';

/** The tables, inside a transaction or outside one. */
export class Tables {
  readonly sessions: SessionTable;
  readonly tasks: TaskTable;
  readonly tokens: TokenTable;
  readonly acl: AclTable;
  readonly brokerUsage: BrokerUsageTable;
  readonly spending: SpendingTable;
  readonly hosts: HostTable;
  readonly egress: EgressTable;
  readonly trust: TrustTable;

  constructor(sql: Sql, host: string) {
    this.trust = new TrustTable(sql, host);
    this.sessions = new SessionTable(sql);
    this.tasks = new TaskTable(sql);
    this.tokens = new TokenTable(sql);
    this.acl = new AclTable(sql);
    this.brokerUsage = new BrokerUsageTable(sql);
    this.spending = new SpendingTable(sql);
    this.hosts = new HostTable(sql);
    this.egress = new EgressTable(sql);
  }
}

/**
 * Read from the store itself. Write in a transaction, and await nothing there but its tables. The exceptions are
 * heartbeats and the like: one row, which the next write would mend if this one were lost.
 */
export class Store extends Tables {
  /** Tells this state directory's sessions from those of other hosts that share the database. */
  readonly host: string;
  /** Absent for SQLite, which has one host. */
  readonly sharing: Sharing | undefined;
  readonly #database: Database;

  constructor(database: Database, host: string, sharing?: Sharing) {
    super(database, host);
    this.#database = database;
    this.host = host;
    this.sharing = sharing;
  }

  /** Resolves once the database answers and has this release's schema. */
  async ready(): Promise<void> {
    await this.#database.query('SELECT 1');
  }

  transaction<Result>(work: (tables: Tables) => Promise<Result>, options?: TransactionOptions): Promise<Result> {
    return this.#database.transaction((sql) => work(new Tables(sql, this.host)), options);
  }

  /** Where the head of this host's audit chain in `recordsDir` is kept. */
  heads(recordsDir: string) {
    const chain = `${this.host}:${recordsDir}`;
    const upsert = 'INSERT INTO audit_heads VALUES (?, ?) ON CONFLICT (chain) DO UPDATE SET head = excluded.head';
    return {
      read: async () => {
        const [row] = await this.#database.query<{ head: string }>('SELECT head FROM audit_heads WHERE chain = ?', [
          chain,
        ]);
        return row?.head;
      },
      write: async (head: string) => {
        await this.#database.query(upsert, [chain, head]);
      },
    };
  }

  close(): Promise<void> {
    return this.#database.close();
  }
}

export interface StoreOptions {
  stateDir: string;
  project: string;
  /** A PostgreSQL URL, in place of the SQLite file in `stateDir`. */
  url?: string;
}

/** Does not wait for the database, so that a supervisor can start while that is down. `ready` does. */
export async function openStore({ stateDir, project, url }: StoreOptions): Promise<Store> {
  if (url === undefined) {
    return new Store(migrating(await SqliteDriver.open(join(stateDir, 'state.db'))), 'local');
  }
  const { PostgresDriver } = await import('./postgres/driver.ts');
  const host = readOrCreate(stateDir, 'host.id', () => randomBytes(8).toString('hex'));
  const driver = new PostgresDriver(url, project);
  return new Store(migrating(driver), host, driver);
}

/** For a reader, which must not create a store. A shared one keeps what is a host's under that host's id. */
export async function openExistingStore(options: StoreOptions): Promise<Store | undefined> {
  const mark = join(options.stateDir, options.url === undefined ? 'state.db' : 'host.id');
  // Unlike `existsSync`, this throws for a directory that cannot be searched, whose store is unreadable and not absent.
  return statSync(mark, { throwIfNoEntry: false }) && openStore(options);
}
