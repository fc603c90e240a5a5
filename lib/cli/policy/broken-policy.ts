import { asSupervisorError, reportOf } from '../../common/errors.ts';
import type { ProjectOptions } from '../options.ts';
import { FOUND_SOMETHING, printError, printJson } from '../terminal/output.ts';

/** To a check, a broken policy is a finding. Any other error is thrown again. */
export function reportBrokenPolicy(error: unknown, { json }: ProjectOptions): void {
  if (asSupervisorError(error).code !== 'invalid_policy') throw error;
  printError(error);
  if (json) printJson({ error: reportOf(error) });
  process.exitCode = FOUND_SOMETHING;
}
