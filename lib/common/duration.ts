import ms, { type StringValue } from 'ms';
import { UsageError } from './errors.ts';

/** Reads `30s`, `5m` or `7d` as milliseconds. A bare number is refused, since its unit would be a guess. */
export function parseDuration(text: string): number {
  const milliseconds = /^\d.{0,30}[a-z]$/i.test(text) ? ms(text as StringValue) : undefined;
  if (milliseconds === undefined) {
    throw new UsageError(`\`${text}\` is not a duration`, { hint: 'give a number and a unit, such as 30s, 5m or 7d' });
  }
  return Math.round(milliseconds);
}

export function formatDuration(milliseconds: number): string {
  return ms(milliseconds);
}
