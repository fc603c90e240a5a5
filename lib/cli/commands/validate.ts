import type { Command } from 'commander';
import { errorFrom } from '../../common/errors.ts';
import { printable } from '../../common/text.ts';
import { type FileReport, validatePolicyFiles } from '../../policy/tools/validate.ts';
import { JSON_OPTION, type JsonOption, type ProjectOptions, projectCommand } from '../options.ts';
import { FOUND_SOMETHING, printDiagnostic, printError, printJson, write } from '../output.ts';
import { locateAsServed } from '../served-location.ts';
import { type Cell, printTable } from '../table.ts';

export function register(program: Command): void {
  projectCommand(
    program,
    'validate',
    'Check every policy file and warn of rules that do nothing; exit 1 if a file is invalid',
    'validate --workdir ~/src/pay',
  )
    .option(...JSON_OPTION)
    .action(async (options: ProjectOptions & JsonOption) => {
      const files = validatePolicyFiles(await locateAsServed(options));
      const valid = files.every(({ error }) => error === null);
      if (options.json) printJson({ valid, files });
      else printReports(files);
      if (!valid) process.exitCode = FOUND_SOMETHING;
    });
}

function printReports(files: readonly FileReport[]): void {
  for (const { error, warnings } of files) {
    if (error) printError(errorFrom(error));
    for (const { message, at } of warnings) {
      printDiagnostic('warning', message);
      write(2, `  at ${printable(at)}\n`);
    }
  }
  printTable(
    ['POLICY', 'RESULT', 'FILE'],
    files.map((file) => [file.kind, resultCell(file), file.path]),
  );
}

function resultCell({ error, warnings: { length } }: FileReport): Cell {
  if (error) return { text: 'invalid', colour: 'red' };
  if (length === 0) return { text: 'ok', colour: 'green' };
  return { text: `${length} warning${length === 1 ? '' : 's'}`, colour: 'yellow' };
}
