import type { Payer } from '../common/budget.ts';
import { SupervisorError } from '../common/errors.ts';
import type { JsonObject } from '../common/json.ts';
import type { EndReason, SessionState, Tether } from '../common/session.ts';
import type { Selection } from '../rules/acl/types.ts';
import type { Subject } from '../rules/admission/types.ts';
import type { EgressMode } from '../rules/egress/types.ts';
import { insert, type Sql, type SqlValue, update } from './driver.ts';
import { inBatches, selected, where } from './listing.ts';

/** One spawn. Times are milliseconds since the epoch. */
export interface Session {
  id: string;
  /** What its launcher called it. */
  name: string | null;
  host: string;
  machine: string;
  role: string;
  agent_id: string;
  /** The caller's principal. */
  launched_by: string;
  parent: string | null;
  /** How many sessions are above it. */
  depth: number;
  task_id: string | null;
  state: SessionState;
  tether: Tether;
  /** The name of the runner's file, for the `lock` tether. */
  runner: string | null;
  detached: boolean;
  /** Where it was launched, if on this machine. */
  workdir: string | null;
  /** The one that was checked out there at the launch. */
  branch: string | null;
  pid: number | null;
  restart_of: string | null;
  restarted_as: string | null;
  started_at: number;
  /** Null until the runner has finished with it. */
  ended_at: number | null;
  reason: EndReason | null;
  exit_code: number | null;
  signal: string | null;
  subject: Subject | null;
  /** The names of the keys it holds. */
  keys: readonly string[];
  /** The mode to which its sandbox holds it. */
  egress?: EgressMode | null;
  /** What the broker keeps about it, while its lease lasts. */
  broker: JsonObject | null;
  /** The same for the GitHub gateway. */
  github?: JsonObject | null;
  /** Set under the broker. */
  payer: Payer | null;
  /** Whether, when it was read, its time had run out by the database's clock. Never stored. */
  overdue?: boolean;
}

const COLUMNS = `id, host, machine, role, agent_id, launched_by, parent, depth, task_id, state, tether, runner, detached,
  name, branch, workdir, pid, restart_of, restarted_as, started_at, ended_at, reason, exit_code, signal, subject, keys,
  broker, github, payer, egress`;

/** A runner that holds a lock does not renew. Its host does that for it. */
const EXPIRY =
  "CASE WHEN tether = 'lock' THEN (SELECT hosts.expires_at FROM hosts WHERE hosts.id = host) ELSE expires_at END";

type Row = Omit<Session, 'detached' | 'subject' | 'keys' | 'broker' | 'github' | 'payer' | 'overdue'> & {
  detached: number;
  overdue: number;
  subject: string | null;
  keys: string;
  broker: string | null;
  github: string | null;
  payer: string | null;
};

/** These are seldom read, and the account is large, so they are no part of `Session`. */
type Changes = Partial<Session> & { account?: JsonObject; job_namespace?: string | null };

export interface SessionQuery {
  among?: Selection;
  unfinished?: boolean;
  name?: string;
  /** How the id starts. */
  prefix?: string;
  newestFirst?: boolean;
  after?: Pick<Session, 'started_at' | 'id'>;
  limit?: number;
}

/** `waiting` is 1 until its launch token is spent. */
export type JobSession = Pick<Session, 'id' | 'state' | 'reason' | 'pid'> & { job_namespace: string; waiting: number };

/** Whether a boundary is around the agent, so that what it writes is not the operator's word. */
export function isSandboxed({ subject }: Session): boolean {
  return subject !== null && subject.sandbox !== 'none' && subject.sandbox !== 'worktree';
}

export class SessionTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  add(session: Session & Changes): Promise<void> {
    return insert(this.#sql, 'sessions', encode(session));
  }

  update(id: string, changes: Changes): Promise<void> {
    return update(this.#sql, 'sessions', id, encode(changes));
  }

  async remove(id: string): Promise<void> {
    await this.#sql.query('DELETE FROM sessions WHERE id = ?', [id]);
  }

  async get(id: string): Promise<Session | undefined> {
    return (await this.#select('WHERE id = ?', [id]))[0];
  }

  /** And not overdue. */
  async isRunning(id: string): Promise<boolean> {
    const text = `SELECT 1 AS found FROM sessions
      WHERE id = ? AND state = 'running' AND NOT COALESCE(${EXPIRY} < ${this.#sql.now}, FALSE)`;
    return (await this.#sql.query(text, [id])).length > 0;
  }

  async require(id: string): Promise<Session> {
    const session = await this.get(id);
    if (session) return session;
    throw new SupervisorError('not_found', `there is no session \`${id}\``, { hint: '`ps --all` shows the sessions' });
  }

  /** The id of the session at the top of its tree. */
  async rootOf({ id, parent }: Session): Promise<string> {
    return parent === null ? id : this.rootOf(await this.require(parent));
  }

  async account(id: string): Promise<JsonObject | null> {
    const [row] = await this.#sql.query<{ account: string | null }>('SELECT account FROM sessions WHERE id = ?', [id]);
    return JSON.parse(row?.account ?? 'null');
  }

  /** In the order of their starts. */
  list({ among, unfinished, name, prefix, newestFirst, after, limit }: SessionQuery = {}): AsyncGenerator<Session> {
    const [beyond, direction] = newestFirst ? ['<', 'DESC'] : ['>', 'ASC'];
    const isAmong = selected(among);
    return inBatches<Session>((last, count) => {
      const from = last ?? after;
      const { text, params } = where([
        isAmong,
        unfinished && ['ended_at IS NULL'],
        name !== undefined && ['name = ?', name],
        prefix !== undefined && ['substr(id, 1, ?) = ?', [...prefix].length, prefix],
        from && [`(started_at, id) ${beyond} (?, ?)`, from.started_at, from.id],
      ]);
      return this.#select(`${text} ORDER BY started_at ${direction}, id ${direction} LIMIT ?`, [...params, count]);
    }, limit);
  }

  /** The unfinished sessions to which one launcher has given a name. */
  named(name: string, launcher: string): Promise<Session[]> {
    return this.#select('WHERE ended_at IS NULL AND name = ? AND launched_by = ?', [name, launcher]);
  }

  unfinished(): Promise<Session[]> {
    return this.#select('WHERE ended_at IS NULL ORDER BY started_at, id');
  }

  /** A host's own unfinished sessions, and any whose runner must be told to stop, since it may be asking there. */
  watchedBy(host: string): Promise<Session[]> {
    return this.#select("WHERE ended_at IS NULL AND (host = ? OR state = 'stopping')", [host]);
  }

  overdue(): Promise<Session[]> {
    return this.#select(`WHERE ended_at IS NULL AND ${EXPIRY} < ${this.#sql.now}`);
  }

  /** A host's sessions whose Kubernetes Jobs it still has to look after, finished or not. */
  withJobs(host: string): Promise<JobSession[]> {
    const text = `SELECT id, state, reason, pid, job_namespace,
      (SELECT COUNT(*) FROM tokens WHERE session_id = sessions.id AND kind = 'launch') AS waiting
      FROM sessions WHERE host = ? AND job_namespace IS NOT NULL`;
    return this.#sql.query(text, [host]);
  }

  /** The live lease on a task. */
  async leasing(taskId: string): Promise<Session | undefined> {
    return (await this.#select("WHERE ended_at IS NULL AND state = 'running' AND task_id = ?", [taskId]))[0];
  }

  unfinishedChildren(parent: string): Promise<Session[]> {
    return this.#select('WHERE ended_at IS NULL AND parent = ?', [parent]);
  }

  /** Those of `host`, which has their logs, and those of hosts that have been gone as long. */
  endedBefore(time: number, host: string, limit: number): Promise<Session[]> {
    const isOurs = 'host = ? OR host NOT IN (SELECT id FROM hosts WHERE hosts.expires_at >= ?)';
    return this.#select(`WHERE ended_at < ? AND (${isOurs}) ORDER BY ended_at LIMIT ?`, [time, host, time, limit]);
  }

  /** How many agents of each role have processes. */
  async countByRole(): Promise<Map<string, number>> {
    const rows = await this.#sql.query<{ role: string; count: number }>(
      "SELECT role, COUNT(*) AS count FROM sessions WHERE ended_at IS NULL AND state <> 'restarting' GROUP BY role",
    );
    return new Map(rows.map(({ role, count }) => [role, count]));
  }

  /** Sets the expiry by the database's clock, so that hosts need not agree on the time. Null means never. */
  async expireIn(id: string, milliseconds: number | null): Promise<void> {
    await this.#sql.query(`UPDATE sessions SET expires_at = ${this.#sql.now} + ? WHERE id = ?`, [milliseconds, id]);
  }

  /** False once the lease has ended. A sub-agent, once heard from, lasts as long as its parent. */
  async renew(id: string, milliseconds: number): Promise<boolean> {
    const text = `UPDATE sessions SET expires_at = CASE WHEN tether = 'renewal' THEN ${this.#sql.now} + ? END
      WHERE id = ? AND state IN ('running', 'restarting') RETURNING id`;
    return (await this.#sql.query(text, [milliseconds, id])).length > 0;
  }

  async #select(clauses: string, params?: SqlValue[]): Promise<Session[]> {
    const overdue = `CASE WHEN ${EXPIRY} < ${this.#sql.now} THEN 1 ELSE 0 END AS overdue`;
    const rows = await this.#sql.query<Row>(`SELECT ${COLUMNS}, ${overdue} FROM sessions ${clauses}`, params);
    return rows.map((row) => ({
      ...row,
      detached: row.detached === 1,
      overdue: row.overdue === 1,
      subject: JSON.parse(row.subject ?? 'null'),
      keys: JSON.parse(row.keys),
      broker: JSON.parse(row.broker ?? 'null'),
      github: JSON.parse(row.github ?? 'null'),
      payer: JSON.parse(row.payer ?? 'null'),
    }));
  }
}

function encode(fields: Changes): Record<string, SqlValue> {
  return Object.fromEntries(
    Object.entries(fields).map(([column, value]) => {
      if (typeof value === 'boolean') return [column, Number(value)];
      return [column, typeof value === 'object' && value !== null ? JSON.stringify(value) : value];
    }),
  );
}
