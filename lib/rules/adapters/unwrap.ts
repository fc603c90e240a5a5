import { basename } from 'node:path';
import { RefusedError, UsageError } from '../../common/errors.ts';
import { programName } from '../../common/names.ts';
import { splitAssignment } from './flags.ts';
import { agentNamed, mentionsAgent, type Use } from './identify.ts';
import { COMPUTED } from './shell-script.ts';
import type { Adapter, Flag } from './types.ts';
import { commandsIn, type Word, wordsOf } from './words.ts';
import { HANDS_OVER, isIn, NAMING_OPTIONS, RUNS_NO_AGENT, readOptions, WRAPPERS, type Wrapper } from './wrappers.ts';

/** What the wrappers in front of a program do to it. */
interface Surroundings {
  /** What they set, or unset (`undefined`). */
  assigned: ReadonlyMap<string, string | undefined>;
  /** Whether they drop every variable that they do not assign. */
  cleared: boolean;
  /** Whether they may set variables that the command line does not show. */
  loads?: boolean;
  /** One of them that may not hand arguments and variables on as they are. */
  obscuredBy?: string;
  /** Whether the program is one command among several of a script. */
  isInScript?: boolean;
  depth: number;
  /** How much more text may be read as a script, for the whole command. */
  allowance: { characters: number };
}

/** A program that a command runs, seen through its wrappers. */
export interface Invocation extends Omit<Surroundings, 'allowance'> {
  program: string;
  agent?: Adapter;
  args: readonly string[];
  /** The whole command, with these arguments before the program's own. Absent where their place is not certain. */
  withArgs?(added: readonly string[]): string[];
}

const MAX_DEPTH = 32;
const MAX_MENTIONS = 100;
const MAX_SCRIPT_KIB = 256;
const ASSIGNMENT = /^[A-Za-z_]\w*=/;

/** The program that a command runs or, where a script runs known agents, each of those. */
export function unwrap(argv: readonly string[]): Invocation[] {
  const allowance = { characters: MAX_SCRIPT_KIB * 1024 };
  return follow(wordsOf(argv), { assigned: new Map(), cleared: false, depth: 0, allowance });
}

/** Whether the command itself settles this variable, so that no value given to the child would reach the agent. */
export function overrides({ assigned, cleared }: Invocation, name: string): boolean {
  return cleared || assigned.has(name);
}

function follow(words: readonly Word[], outer: Surroundings, use: Use = 'command'): Invocation[] {
  if (outer.depth > MAX_DEPTH) throw new UsageError(`the command has more than ${MAX_DEPTH} wrappers`);
  const around = { ...outer, depth: outer.depth + 1 };
  const [first = { text: '' }, ...rest] = words;
  const agent = agentNamed(first.text, use);
  const program = basename(first.text).replace(/^(python)[\d.]+$|\.js$/, '$1');
  const withArgs = around.obscuredBy ? undefined : first.followedBy;
  const itself = { ...around, program, agent, args: rest.map(({ text }) => text), withArgs };
  if (agent) return [itself];
  // Cut before its last segment is taken, which in `KEY=a/b` is part of a value.
  const obscured = { ...around, obscuredBy: basename(programName([first.text])) };
  const inner = WRAPPERS.has(program) ? through(program, rest, around) : guess(program, rest, obscured);
  return inner.length > 0 ? inner : [itself];
}

function through(name: string, words: readonly Word[], outer: Surroundings): Invocation[] {
  const wrapper = WRAPPERS.get(name) ?? {};
  const { options, rest, isClosed, unknown } = readOptions(wrapper, words);
  const isSubcommand = (word?: Word) => WRAPPERS.has(`${name}/${word?.text}`);
  if (unknown)
    return wrapper.runs === 'subcommand' && !words.some(isSubcommand) ? [] : unreadable(name, unknown, words);
  if (isSubcommand(rest[0])) return through(`${name}/${rest[0]?.text}`, rest.slice(1), outer);
  if (wrapper.runs === 'subcommand')
    return rest[0]?.text === 'run' ? guess(name, rest, { ...outer, obscuredBy: name }) : [];

  const command = afterOperands(wrapper, rest, isClosed);
  const assignments = wrapper.assigns ? leading(command, /=/) : [];
  const around = surround(name, outer, options, assignments);
  const [first, ...args] = command.slice(assignments.length);
  if (first === undefined) return wrapper.operands === '--' ? unreadable(name, '', words) : [];
  if (first.text === '-' && name === 'env') return through(name, command, around);
  if (first.text.startsWith('-')) return unreadable(name, first.text, command);
  if (wrapper.runs === 'script' && options.some((option) => option.name === '-c')) return inScript(first, args, around);
  if (wrapper.takesOptions && !isClosed) return pastOptions(name, first, args, around);
  const mayDrop = wrapper.dropsDashes && args[0]?.text === '--';
  if (mayDrop) return follow([first, ...args.slice(1)], { ...around, obscuredBy: name }, 'package');
  return follow([first, ...args], around, wrapper.runs === 'script' ? 'file' : wrapper.runs);
}

function afterOperands({ operands = 0 }: Wrapper, words: readonly Word[], isClosed: boolean): readonly Word[] {
  if (operands !== '--') return words.slice(operands);
  const dashes = words.findIndex(({ text }) => text === '--');
  return isClosed ? words : words.slice(dashes < 0 ? words.length : dashes + 1);
}

function surround(
  name: string,
  outer: Surroundings,
  options: readonly Flag[],
  assignments: readonly Word[],
): Surroundings {
  const { clears, keeps, unsets, loads, varies } = WRAPPERS.get(name) ?? {};
  const has = (list?: string) => options.some((option) => isIn(list, option.name) && option.value === undefined);
  const isCleared = has(clears) || (keeps !== undefined && !has(keeps));
  const assigned = new Map(isCleared ? [] : outer.assigned);
  for (const option of options) if (isIn(unsets, option.name)) assigned.set(option.value ?? '', undefined);
  for (const { name, value } of assignments.map(({ text }) => splitAssignment(text))) assigned.set(name, value);
  const obscuredBy = varies ? name : outer.obscuredBy;
  return { ...outer, assigned, cleared: outer.cleared || isCleared, loads: outer.loads || loads, obscuredBy };
}

/** `npm exec` hands on only the options that follow a `--`. */
function pastOptions(name: string, program: Word, args: readonly Word[], around: Surroundings): Invocation[] {
  const option = args.find(({ text }) => text.startsWith('-'));
  const { followedBy } = program;
  if (option === undefined) {
    const closed = followedBy && ((added: readonly string[]) => followedBy(['--', ...added]));
    return follow([{ ...program, followedBy: closed }, ...args], around, 'package');
  }
  if (option !== args[0] || option.text !== '--')
    return unreadable(name, option.text, [program, ...args], 'put `--` before the agent');
  return follow([{ ...program, followedBy: option.followedBy }, ...args.slice(1)], around, 'package');
}

function inScript(script: Word, parameters: readonly Word[], outer: Surroundings): Invocation[] {
  spend(outer, script.text.length);
  const commands = commandsIn(script, parameters);
  // A `"$1"` that is repeated has its parameter read each time.
  spend(outer, Math.max(0, lengthOf(commands.flat()) - lengthOf([script, ...parameters])));
  const isInScript = outer.isInScript || commands.length > 1;
  // Whether and when another command sets a variable is known only once the script runs.
  const unsure = commands.flatMap(variablesSetBy).map((name) => [name, COMPUTED] as const);
  const around = { ...outer, isInScript, assigned: new Map([...outer.assigned, ...unsure]) };
  const relevant = commands.filter((words) => !isInScript || words.some(({ text }) => mentionsAgent(text)));
  if (relevant.length > MAX_MENTIONS) {
    throw new UsageError(`more than ${MAX_MENTIONS} commands of the script name an agent`, {
      hint: 'put it in a file',
    });
  }
  return relevant.flatMap((words) => {
    const assignments = leading(words, ASSIGNMENT);
    const command = words.slice(assignments.length);
    return follow(command, surround('', around, [], assignments)).filter(({ agent }) => agent || !isInScript);
  });
}

function lengthOf(words: readonly Word[]): number {
  return words.reduce((sum, { text }) => sum + text.length, 0);
}

function spend({ allowance }: Surroundings, characters: number): void {
  allowance.characters -= characters;
  if (allowance.characters >= 0) return;
  throw new UsageError(`the command has more than ${MAX_SCRIPT_KIB} KiB of script`, { hint: 'put it in a file' });
}

function variablesSetBy(words: readonly Word[]): string[] {
  const isSetter = /^(export|unset|declare|typeset|readonly|local|read)$/.test(words[0]?.text ?? '');
  const setting = isSetter ? words.slice(1) : words.every(({ text }) => ASSIGNMENT.test(text)) ? words : [];
  return setting.map(({ text }) => splitAssignment(text).name);
}

/** An unknown program is taken to run an agent that is among its arguments, unless that is plainly data. */
function guess(program: string, words: readonly Word[], around: Surroundings): Invocation[] {
  if (isIn(RUNS_NO_AGENT, program)) return [];
  if (isIn(HANDS_OVER, program)) {
    if (!words.some(isAgentToRun)) return [];
    throw new RefusedError(`\`${program}\` would run the agent in a server of its own, outside the lease`, {
      hint: `run \`bernstein-supervisor\` inside \`${program}\`, or use \`run --detach\``,
    });
  }
  const lastModelFlag = words.findLastIndex(({ text }) => /^--model(=|$)/.test(text));
  for (const [index, word] of words.entries()) {
    const before = words[index - 1]?.text ?? program;
    if (/^bernstein-supervisor(\.js)?$/.test(basename(word.text))) return [];
    if (/\s/.test(word.text) && isScript(word.text, before)) {
      spend(around, word.text.length);
      const found = mentionsAgent(word.text) ? inScript(word, [], around).filter(({ agent }) => agent) : [];
      if (found.length > 0) return found;
    }
    const isData = word.text.endsWith('/') || (isIn(NAMING_OPTIONS, before) && index > lastModelFlag);
    const use = agentNamed(word.text, 'file') ? 'file' : 'package';
    if (!isData && agentNamed(word.text, use)) return follow(words.slice(index), around, use);
  }
  return [];
}

/** Tells a command in quotes from a prompt that speaks of an agent. */
function isScript(text: string, before: string): boolean {
  if (/^(-\w*c|--command|--run|eval)$/.test(before) || /^\S+ +-/.test(text)) return true;
  return (
    mentionsAgent(text.trimStart().slice(0, 256).replace(/\s.*/s, '')) || (before === '--' && /\s-|[;&|]/.test(text))
  );
}

function isAgentToRun({ text }: Word, index: number, words: readonly Word[]): boolean {
  const isName = /^(-[sStnL]|--name|--unit)$/.test(words[index - 1]?.text ?? '');
  return !isName && mentionsAgent(text);
}

function leading(words: readonly Word[], pattern: RegExp): readonly Word[] {
  const end = words.findIndex(({ text }) => !pattern.test(text));
  return end < 0 ? words : words.slice(0, end);
}

/** What cannot be followed is refused if it might hide an agent, and is otherwise a program like any other. */
function unreadable(name: string, option: string, words: readonly Word[], remedy?: string): [] {
  if (!words.some(({ text }) => mentionsAgent(text))) return [];
  // Only the option's name is quoted: what is attached to it may be a secret.
  const shown = option.startsWith('--') ? option.replace(/[\s=].*/s, '') : option.slice(0, 2);
  const wrapper = name.replaceAll('/', ' ');
  throw new UsageError(`cannot tell what \`${`${wrapper} ${shown}`.trim()}\` would run`, {
    hint: remedy ?? `put \`${wrapper}\` before \`bernstein-supervisor\`, or launch the agent without it`,
  });
}
