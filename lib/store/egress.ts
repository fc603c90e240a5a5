import type { Selection } from '../rules/acl/types.ts';
import type { Subject } from '../rules/admission/types.ts';
import type { EgressRow, Reason } from '../rules/egress/types.ts';
import type { Sql } from './driver.ts';
import { OF_RECENT_SESSIONS, selected, where } from './listing.ts';

/** The page asks every few seconds, so the answer must not grow with the number of finished sessions. */
const FINISHED_SESSIONS = 200;

/** A host that the operator has allowed. With no role, it is for every role. */
export type StoredHost = { host: string; role: string | null };

type Row = Omit<EgressRow, 'reason'> & { reason: Reason | null };
type Refused<Stored> = { session_id: string; role: string; name: string | null; subject: Stored | null };

/** The hosts that the operator has allowed, and what each session asked for. */
export class EgressTable {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  hosts(): Promise<StoredHost[]> {
    return this.#sql.query(
      "SELECT host, NULLIF(role, '') AS role FROM allowed_hosts ORDER BY host, allowed_hosts.role",
    );
  }

  async allow({ host, role }: StoredHost): Promise<void> {
    await this.#sql.query('INSERT INTO allowed_hosts VALUES (?, ?) ON CONFLICT DO NOTHING', [host, role ?? '']);
  }

  async revoke({ host, role }: StoredHost): Promise<void> {
    await this.#sql.query('DELETE FROM allowed_hosts WHERE host = ? AND role = ?', [host, role ?? '']);
  }

  /** The counts are totals, so a report that comes twice changes nothing. */
  async count(sessionId: string, { host, port, allowed, refused, reason }: EgressRow): Promise<void> {
    const text = `INSERT INTO egress_counts VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (session_id, host, port) DO UPDATE
      SET allowed = excluded.allowed, refused = excluded.refused, reason = excluded.reason`;
    await this.#sql.query(text, [sessionId, host, port, allowed, refused, reason ?? null]);
  }

  async of(sessionId: string): Promise<EgressRow[]> {
    const text =
      'SELECT host, port, allowed, refused, reason FROM egress_counts WHERE session_id = ? ORDER BY host, port';
    return (await this.#sql.query<Row>(text, [sessionId])).map((row) => ({ ...row, reason: row.reason ?? undefined }));
  }

  /** Of this host's sessions that are unfinished, or ended after `time`. */
  since(time: number, host: string): Promise<(Omit<Row, 'reason'> & { session_id: string })[]> {
    const text = `SELECT session_id, host, port, allowed, refused FROM egress_counts WHERE ${OF_RECENT_SESSIONS}`;
    return this.#sql.query(text, [time, host]);
  }

  /** Those with a refusal, of this host's unfinished sessions and the last that ended after `time`. Newest first. */
  async refusedSessions(time: number, host: string, among?: Selection): Promise<Refused<Subject>[]> {
    const isRecent = `id IN (SELECT id FROM sessions WHERE ended_at IS NULL AND host = ? UNION ALL SELECT id FROM (
      SELECT id FROM sessions WHERE ended_at > ? AND host = ? ORDER BY ended_at DESC LIMIT ${FINISHED_SESSIONS}) finished)`;
    const { text, params } = where([
      [isRecent, host, time, host],
      selected(among),
      ['EXISTS (SELECT 1 FROM egress_counts counts WHERE session_id = id AND counts.reason IS NOT NULL)'],
    ]);
    const rows = await this.#sql.query<Refused<string>>(
      `SELECT id AS session_id, name, role, subject FROM sessions ${text} ORDER BY started_at DESC, id`,
      params,
    );
    return rows.map((row) => ({ ...row, subject: JSON.parse(row.subject ?? 'null') }));
  }

  async remove(sessionId: string): Promise<void> {
    await this.#sql.query('DELETE FROM egress_counts WHERE session_id = ?', [sessionId]);
  }
}
