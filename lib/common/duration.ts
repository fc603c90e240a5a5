import ms, { type StringValue } from 'ms';
import { UsageError } from './errors.ts';

/** Node fires a timer of more than 2^31 ms at once. */
export const LONGEST_WAIT = '24d';
export const LONGEST_WAIT_MS = ms(LONGEST_WAIT);

/** Reads `30s`, `5m` or `7d` as milliseconds. A bare number is refused, since its unit would be a guess. */
export function parseDuration(text: string): number {
  const milliseconds = /^\d.{0,30}[a-z]$/i.test(text) ? ms(text as StringValue) : undefined;
  if (milliseconds === undefined) {
    throw new UsageError(`\`${text}\` is not a duration`, { hint: 'give a number and a unit, such as 30s, 5m or 7d' });
  }
  return Math.round(milliseconds);
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/;

/** Reads an ISO 8601 date or time, or a duration before `now`. Without a zone it is UTC, like the chain's own times. */
export function parseSince(text: string, now: number): number {
  if (/^[\d.]+ ?[a-z]+$/i.test(text)) return now - parseDuration(text);
  const [, date = '', time = '00:00', zone = 'Z'] = ISO_TIME.exec(text) ?? [];
  const since = Date.parse(`${date}T${time}${zone}`);
  // JavaScript reads February 30 as a day in March.
  if (!Number.isNaN(since) && new Date(date).toISOString().startsWith(date)) return since;
  throw new UsageError(`--since \`${text}\` is not a time`, {
    hint: 'give a date (2026-09-01), a time (2026-09-01T12:00Z) or a duration (2h)',
  });
}

/** An agent's time limit, which the caller knows as `name`. */
export function checkTimeout(name: string, milliseconds: number): number {
  if (milliseconds > 0 && milliseconds <= LONGEST_WAIT_MS) return milliseconds;
  throw new UsageError(`${name} must be above zero and at most ${LONGEST_WAIT}`);
}

export function formatDuration(milliseconds: number): string {
  return ms(milliseconds);
}

export function isoTime(milliseconds: number): string;
export function isoTime(milliseconds: number | null): string | null;
export function isoTime(milliseconds: number | null): string | null {
  return milliseconds === null ? null : new Date(milliseconds).toISOString();
}
