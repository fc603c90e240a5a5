import type { Selection } from '../rules/acl/types.ts';
import type { SqlValue } from './driver.ts';

/** A test with its parameters. A falsy one is left out. */
export type Condition = readonly [test: string, ...params: SqlValue[]] | false | undefined;

/** A test of rows that have a `session_id`. Its parameters are the earliest end that counts, and the host. */
export const OF_RECENT_SESSIONS =
  'session_id IN (SELECT id FROM sessions WHERE (ended_at IS NULL OR ended_at > ?) AND host = ?)';

/** Few enough that reading them holds nobody up. */
const BATCH = 200;

export function where(conditions: readonly Condition[]): { text: string; params: SqlValue[] } {
  const given = conditions.flatMap((condition) => (condition ? [condition] : []));
  return {
    text: given.length > 0 ? `WHERE ${given.map(([test]) => test).join(' AND ')}` : '',
    params: given.flatMap(([, ...params]) => params),
  };
}

/** The ids travel as the keys of one JSON object, which both databases can unpack, however many there are. */
export function selected(selection: Selection | undefined): Condition {
  if (selection === undefined || (selection.byDefault && selection.exceptions.length === 0)) return undefined;
  const ids = JSON.stringify(Object.fromEntries(selection.exceptions.map((id) => [id, 0])));
  return [`id ${selection.byDefault ? 'NOT IN' : 'IN'} (SELECT key FROM json_each(?))`, ids];
}

/** Reads up to `limit` rows, a batch at a time, and each batch only once the one before it has been taken. */
export async function* inBatches<Row>(
  read: (last: Row | undefined, count: number) => Promise<Row[]>,
  limit = Number.POSITIVE_INFINITY,
  batch = BATCH,
): AsyncGenerator<Row> {
  let last: Row | undefined;
  for (let left = limit; left > 0; left -= batch) {
    const rows = await read(last, Math.min(left, batch));
    yield* rows;
    if (rows.length < batch) return;
    last = rows.at(-1);
  }
}
