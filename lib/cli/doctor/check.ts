import type { Problem } from '../problems.ts';

/** It holds names and paths, never a variable's value. */
export type Check = { name: string; ok: boolean; summary: string; findings: Problem[] };

export function check(name: string, findings: Problem[], whenWell: string, whenNot: string): Check {
  const ok = findings.length === 0;
  return { name, ok, summary: ok ? whenWell : whenNot, findings };
}
