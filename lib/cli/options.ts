import { isAbsolute } from 'node:path';
import type { Command } from 'commander';
import { UsageError } from '../common/errors.ts';
import { type Location, locate } from '../policy/location.ts';

export interface ProjectOptions {
  workdir?: string;
  config?: string;
}

export interface ClientOptions extends ProjectOptions {
  server?: string;
}

export interface JsonOption {
  json?: boolean;
}

/** Adds a command that works on one project's files. `example` is its arguments after the program's name. */
export function projectCommand(parent: Command, usage: string, description: string, example: string): Command {
  return commandGroup(parent, usage, description, example)
    .option('-w, --workdir <dir>', 'the project root (default: found from the current directory)')
    .option('--config <file>', "the operator's settings");
}

/** Adds a command that asks the supervisor. */
export function clientCommand(parent: Command, usage: string, description: string, example: string): Command {
  return projectCommand(parent, usage, description, example).option(
    '--server <address>',
    "a running supervisor's socket path or URL",
  );
}

/** Adds a command that only holds others. */
export function commandGroup(parent: Command, name: string, description: string, example: string): Command {
  return parent
    .command(name)
    .description(description)
    .addHelpText('after', `\nExample:\n  bernstein-supervisor ${example}`);
}

export const JSON_OPTION = ['--json', 'print JSON'] as const;

export function locateProject({ workdir, config }: ProjectOptions): Location {
  return locate({ cwd: currentDirectory(workdir), env: process.env, workdir, config });
}

/** A shell may sit in a directory that has been removed. An absolute `workdir` does not depend on it. */
export function currentDirectory(workdir = ''): string {
  try {
    return process.cwd();
  } catch {
    if (isAbsolute(workdir)) return workdir;
    throw new UsageError('the current directory has been removed', {
      hint: "change to another; `ps` and `stop` still reach a removed project's agents with --workdir and its old path",
    });
  }
}
