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

export interface Driver extends Sql {
  /** Transactions run one at a time across every process that shares the database. */
  transaction<Result>(work: (sql: Sql) => Promise<Result>, options?: TransactionOptions): Promise<Result>;
  close(): Promise<void>;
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
