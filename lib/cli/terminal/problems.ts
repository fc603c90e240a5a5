import { asSupervisorError, reportOf } from '../../common/errors.ts';
import { printable } from '../../common/text.ts';
import { FOUND_SOMETHING, print, printError, printJson } from './output.ts';

/** One thing that a check found, and what to do about it. */
export type Problem = { message: string; at?: string; hint?: string };

/** Neighbours that have the same hint share one line of it. */
export function printProblems(problems: readonly Problem[], indent = ''): void {
  for (const [index, { message, at, hint }] of problems.entries()) {
    print(indent + printable(at ? `${at}: ${message}` : message));
    if (hint && hint !== problems[index + 1]?.hint) print(`${indent}  hint: ${printable(hint)}`);
  }
}

/** It holds names and paths, never a variable's value. */
export type Check = { name: string; ok: boolean; summary: string; findings: Problem[] };

export function check(name: string, findings: Problem[], whenWell: string, whenNot: string): Check {
  const ok = findings.length === 0;
  return { name, ok, summary: ok ? whenWell : whenNot, findings };
}

/** Exits with 1 unless it `passes`. To a check, a broken policy is a finding too. */
export async function runCheck({ json }: { json?: boolean }, passes: () => Promise<boolean>): Promise<void> {
  try {
    if (await passes()) return;
  } catch (error) {
    if (asSupervisorError(error).code !== 'invalid_policy') throw error;
    printError(error);
    if (json) printJson({ error: reportOf(error) });
  }
  process.exitCode = FOUND_SOMETHING;
}
