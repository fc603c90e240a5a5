import type { Command } from 'commander';
import { errorFrom, reportOf } from '../../common/errors.ts';
import { counted, printable } from '../../common/text.ts';
import type { Location } from '../../policy/location.ts';
import type { Pending } from '../../sessions/trust.ts';
import { type ProjectOptions, projectCommand } from '../options.ts';
import { FOUND_SOMETHING, print, printDiagnostic, printError, printJson, write } from '../terminal/output.ts';
import { type Cell, printColumns } from '../terminal/table.ts';
import { questionsAbout } from './consent.ts';
import { locateAsServed } from './served-location.ts';
import { readPending } from './standing.ts';
import { type FileReport, validatePolicyFiles } from './validate-files.ts';

export function register(program: Command): void {
  projectCommand(
    program,
    'validate',
    'Check every policy file and warn of rules that do nothing; exit 1 if a file is invalid',
    'validate --workdir ~/src/pay',
  ).action(async (options: ProjectOptions) => {
    const location = await locateAsServed(options);
    const files = validatePolicyFiles(location);
    const pending = files.some(({ error }) => error) ? null : await pendingOrFault(location, files);
    const valid = files.every(({ error }) => error === null);
    if (options.json) printJson({ valid, files, pending });
    else printReports(files, pending);
    if (!valid) process.exitCode = FOUND_SOMETHING;
  });
}

/** Files that are each valid can still refuse together, as can those of an enclosing project. */
async function pendingOrFault(location: Location, files: FileReport[]): Promise<Pending | null> {
  try {
    return await readPending(location);
  } catch (cause) {
    const error = reportOf(cause);
    if (error.code === 'invalid_policy')
      files.push({ kind: 'project', path: error.at ?? location.root, error, warnings: [] });
    else printDiagnostic('warning', `cannot tell what waits for consent: ${error.message}`);
    return null;
  }
}

function printReports(files: readonly FileReport[], pending: Pending | null): void {
  for (const { error, warnings } of files) {
    if (error) printError(errorFrom(error));
    for (const { message, at } of warnings) {
      printDiagnostic('warning', message);
      write(2, `  at ${printable(at)}\n`);
    }
  }
  printColumns(files, { POLICY: 'kind', RESULT: resultCell, FILE: 'path' });
  const lines = pending ? questionsAbout(pending).flatMap((question) => question.lines) : [];
  if (lines.length > 0) print('', ...lines, '', 'Decide on that with `bernstein-supervisor trust`.');
}

function resultCell({ error, warnings: { length } }: FileReport): Cell {
  if (error) return { text: 'invalid', colour: 'red' };
  if (length === 0) return { text: 'ok', colour: 'green' };
  return { text: counted(length, 'warning'), colour: 'yellow' };
}
