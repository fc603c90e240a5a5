import { basename } from 'node:path';
import { UsageError } from '../common/errors.ts';
import { splitAssignment } from './flags.ts';

/** A command, seen through any `env` and `npx` in front of it. */
export interface Invocation {
  /** The arguments up to and including the program. */
  head: readonly string[];
  /** The program's base name, or the package that `npx` runs. */
  program: string;
  args: readonly string[];
  /** What `env` sets, or unsets (`undefined`), for the program. */
  assigned: ReadonlyMap<string, string | undefined>;
  /** Whether `env` drops every variable that it does not assign. */
  cleared: boolean;
}

const ENV_CLEARS = /^(-|-i|--ignore-environment)$/;
const ENV_UNSETS = /^(?:-u|--unset=|--unset$)(.*)$/s;
const ENV_VALUED = /^(-C|--chdir)$/;
const ENV_SWITCHES = /^(-0|--null|-v|--debug|--help|--version|-C.+|--chdir=.*|--(default|ignore|block)-signal(=.*)?)$/;
const NPX_VALUED = /^(-p|--package|-w|--workspace|--registry|--cache|--prefix|--loglevel)$/;
const NPX_SWITCHES =
  /^(-[yqsvh]|--(yes|no|no-install|quiet|silent|offline|prefer-offline|prefer-online|ignore-scripts|help|version))$/;
/** With its value attached an option hides no argument. `--call` and its abbreviation run a shell script. */
const NPX_ATTACHED = /^--(?!call?=)[a-z-]{2,}=/;
/** Only a version, a range or a tag: `name@npm:other` and `name@git+…` are other packages. */
const VERSION = /(?<=.)@[\w^~<>=*][\w.^~<>=*+-]*$/;

/** Refuses a wrapper's option that it does not know, since that could hide which program runs. */
export function unwrap(argv: readonly string[]): Invocation {
  const changes = { assigned: new Map<string, string | undefined>(), cleared: false };
  let index = 0;
  let program = basename(argv[0] ?? '');
  while (program === 'env' || program === 'npx') {
    const next = program === 'env' ? skipEnv(argv, index + 1, changes) : skipNpx(argv, index + 1);
    const word = argv[next];
    if (word === undefined) return { head: argv, program, args: [], ...changes };
    program = program === 'npx' && !/^\.{0,2}\//.test(word) ? word.replace(VERSION, '') : basename(word);
    index = next;
  }
  return { head: argv.slice(0, index + 1), program, args: argv.slice(index + 1), ...changes };
}

/** Whether the command itself settles this variable, so that no value given to the child would reach the agent. */
export function overrides({ assigned, cleared }: Invocation, name: string): boolean {
  return cleared || assigned.has(name);
}

function skipEnv(
  argv: readonly string[],
  start: number,
  changes: { assigned: Map<string, string | undefined>; cleared: boolean },
): number {
  let index = start;
  while (argv[index]?.startsWith('-')) {
    const option = argv[index++] ?? '';
    const unset = ENV_UNSETS.exec(option);
    if (ENV_CLEARS.test(option)) {
      changes.cleared = true;
      changes.assigned.clear();
    } else if (unset) changes.assigned.set(unset[1] || (argv[index++] ?? ''), undefined);
    else if (ENV_VALUED.test(option)) index++;
    else if (option !== '--' && !ENV_SWITCHES.test(option)) throw unreadable('env', option);
    if (option === '--' && argv[index] !== '-') break;
  }
  while (argv[index]?.includes('=')) {
    const { name, value } = splitAssignment(argv[index++] ?? '');
    changes.assigned.set(name, value);
  }
  return index;
}

function skipNpx(argv: readonly string[], start: number): number {
  let index = start;
  while (argv[index]?.startsWith('-')) {
    const option = argv[index++] ?? '';
    if (option === '--') break;
    if (NPX_VALUED.test(option)) index++;
    else if (!NPX_SWITCHES.test(option) && !NPX_ATTACHED.test(option)) throw unreadable('npx', option);
  }
  return index;
}

function unreadable(wrapper: string, option: string): UsageError {
  // Only the option's name is quoted: what is attached to it may be a secret.
  const name = option.startsWith('--') ? option.replace(/[\s=].*/s, '') : option.slice(0, 2);
  return new UsageError(`cannot tell which program \`${wrapper} ${name}\` would run`, {
    hint: `write each option of \`${wrapper}\` as an argument of its own, or launch the agent without it`,
  });
}
