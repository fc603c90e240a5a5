/** Milliseconds that only go forward. The first use of `performance.now()` would add a millisecond to every launch. */
export function monotonicMs(): number {
  return process.uptime() * 1000;
}
