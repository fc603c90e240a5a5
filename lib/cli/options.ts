import { isAbsolute } from 'node:path';
import type { Command } from 'commander';
import { UsageError } from '../common/errors.ts';
import { type Location, locate } from '../policy/location.ts';

export interface ProjectOptions {
  workdir?: string;
  config?: string;
  json?: boolean;
}

export interface ClientOptions extends ProjectOptions {
  server?: string;
}

/** Adds a command that works on one project's files. `json` is the help of `--json`, or false if it has none. */
export function projectCommand(
  parent: Command,
  usage: string,
  description: string,
  example: string,
  json: string | false = 'print JSON',
): Command {
  const command = commandGroup(parent, usage, description, example)
    .option('-w, --workdir <dir>', 'the project root (default: found from the current directory)')
    .option('--config <file>', "the operator's settings");
  return json ? command.option('--json', json) : command;
}

/** Adds a command that asks the supervisor. */
export function clientCommand(...definition: Parameters<typeof projectCommand>): Command {
  return projectCommand(...definition).option('--server <address>', "a running supervisor's socket path or URL");
}

/** Adds a command with no options yet, such as one that holds others. `example` follows the program's name. */
export function commandGroup(parent: Command, name: string, description: string, example: string): Command {
  return parent
    .command(name)
    .description(description)
    .addHelpText('after', `\nExample:\n  bernstein-supervisor ${example}`);
}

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
