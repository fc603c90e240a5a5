export type SqlValue = string | number | null;

/** Runs statements that SQLite and PostgreSQL both understand, with `?` for each parameter. */
export interface Sql {
  query<Row>(text: string, params?: readonly SqlValue[]): Promise<Row[]>;
  /** An expression for the database's own clock, in milliseconds since the epoch. */
  readonly now: string;
}

export interface TransactionOptions {
  /** Skip the wait for the disk, for what a power cut would make pointless or the audit chain holds anyway. */
  unsynced?: boolean;
}

/** A statement outside a transaction is atomic, but may run beside one, and may skip the wait for the disk. */
export interface Database extends Sql {
  /** Transactions run one at a time across every process that shares the database. */
  transaction<Result>(work: (sql: Sql) => Promise<Result>, options?: TransactionOptions): Promise<Result>;
  close(): Promise<void>;
}

/** A database whose schema may be old, or not there yet. */
export interface Driver extends Database {
  /** What must be run before the first table can be made. */
  readonly prelude?: readonly string[];
  hasTable(name: string): Promise<boolean>;
}

/** What a database that several hosts share adds. */
export interface Sharing {
  /** Whether a variable would let its reader into the database. */
  opensDatabase(name: string, value: string): boolean;
  /** How long the database has been up, and has not failed this process. */
  steadyForMs(): Promise<number>;
  /** A hint to the other hosts, which may be lost. */
  notify(payload: string): Promise<void>;
  /** Call it again now and then: that mends a broken subscription. */
  listen(hear: (payload: string) => void): Promise<void>;
}

/** PostgreSQL's text cannot hold a NUL. SQLite's binding would cut text short there, and so take it for another's name. */
export function withoutNuls(params: readonly SqlValue[] = []): SqlValue[] {
  return params.map((value) => (typeof value === 'string' ? value.replaceAll('\0', '\ufffd') : value));
}

/** Builds statements from a row's keys. Those are always ours: no input becomes a column's name. */
export async function insert(sql: Sql, table: string, row: Record<string, SqlValue>): Promise<void> {
  const columns = Object.keys(row);
  await sql.query(
    `INSERT INTO ${table} (${columns.join(', ')}) VALUES (${columns.map(() => '?').join(', ')})`,
    Object.values(row),
  );
}

export async function update(sql: Sql, table: string, id: string, changes: Record<string, SqlValue>): Promise<void> {
  const assignments = Object.keys(changes).map((column) => `${column} = ?`);
  await sql.query(`UPDATE ${table} SET ${assignments.join(', ')} WHERE id = ?`, [...Object.values(changes), id]);
}
