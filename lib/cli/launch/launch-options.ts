import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { type Asked, askFor } from '../../client/asked.ts';
import { checkTimeout, parseDuration } from '../../common/duration.ts';
import { UsageError } from '../../common/errors.ts';
import { CHOICE_NAMES, CHOICES, type Choice, type Choices } from '../../launch/choices.ts';
import { IS_LINUX } from '../../system/processes.ts';
import { type ClientOptions, currentDirectory } from '../options.ts';

export interface LaunchOptions extends ClientOptions, Pick<Choices, 'sandbox'> {
  /** Milliseconds. */
  timeout?: number;
  /** The most restarts. */
  restart?: number;
  detach?: boolean;
  worktree?: boolean;
  dryRun?: boolean;
}

export const JSON_HELP = 'print JSON, with --dry-run or --detach';

/** The options that `run` and `shim` share. Whatever follows the command's first word is the command's. */
export function addLaunchOptions(command: Command, sandboxHelp?: string): Command {
  command
    .usage('[options] -- COMMAND [ARGUMENT...]')
    .argument('<command...>', 'the agent and its arguments')
    .passThroughOptions();
  for (const name of CHOICE_NAMES)
    command.addOption(optionOf({ ...CHOICES[name], ...(name === 'sandbox' && sandboxHelp && { help: sandboxHelp }) }));
  return command
    .option('--timeout <duration>', 'end the agent after this long, such as 30m, and exit with 124', parseTimeout)
    .option('--restart <policy>', 'on-failure, or on-failure:N for at most N restarts', parseRestart)
    .option('--detach', 'run in the background and print the session id; needs `serve`')
    .option('--dry-run', 'show what would happen and why; start and record nothing');
}

export function askedFrom(argv: readonly string[], options: LaunchOptions): Asked {
  requireIntactArguments(argv);
  const { env } = process;
  const chosen = CHOICE_NAMES.map((name) => [name, Reflect.get(options, optionOf(CHOICES[name]).attributeName())]);
  return askFor(argv, Object.fromEntries(chosen), { env, cwd: currentDirectory(), hostEnv: env });
}

function optionOf({ flag, help, takes }: Choice): Option {
  const option = new Option(flag, help);
  if (takes === 'list') return option.argParser((item, items: string[] = []) => [...items, item]);
  return typeof takes === 'object' ? option.choices(takes) : option;
}

function parseTimeout(text: string): number {
  return checkTimeout('--timeout', parseDuration(text));
}

function parseRestart(text: string): number {
  const match = /^on-failure(?::(\d{1,9}))?$/.exec(text);
  if (match) return Number(match[1] ?? Number.MAX_SAFE_INTEGER);
  throw new UsageError(`\`${text}\` is not a restart policy`, { hint: 'use on-failure or on-failure:N' });
}

/** Node has replaced any byte that is not UTF-8, and the agent would get another file name than the one given. */
function requireIntactArguments(argv: readonly string[]): void {
  if (!IS_LINUX || !argv.some((argument) => argument.includes('\ufffd')) || isUtf8(readFileSync('/proc/self/cmdline')))
    return;
  throw new UsageError('an argument is not valid UTF-8, so it cannot be passed on unchanged');
}
