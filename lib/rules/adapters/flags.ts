import type { Observed } from '../admission/types.ts';
import { COMPUTED } from './shell-script.ts';
import type { Arguments, Flag, Selector, Syntax } from './types.ts';

/** An agent's flags and operands, in order. What follows `--`, or is another flag's value, is no flag. */
export function readArguments(args: readonly string[], { valued, greedy }: Syntax): Arguments {
  const flags: Flag[] = [];
  const operands: string[] = [];
  for (let index = 0; index < args.length && args[index] !== '--'; index++) {
    const found = flagsIn(args[index] ?? '', valued);
    if (found.length === 0) operands.push(args[index] ?? '');
    for (const flag of found) {
      const next = args[index + 1];
      const wantsNext = flag.value === undefined && valued.includes(flag.name);
      const takesNext = wantsNext && next !== undefined && (greedy || !next.startsWith('-'));
      flags.push(takesNext ? { name: flag.name, value: next } : flag);
      if (takesNext) index++;
    }
  }
  return { flags, operands };
}

/** The value of the last flag with one of these names. */
export function lastValue(flags: readonly Flag[], names: readonly string[]): Observed | undefined {
  return valuesOf(flags, ...names).at(-1);
}

/** Every value of the flags with these names. */
export function valuesOf(flags: readonly Flag[], ...names: string[]): Observed[] {
  return flags.flatMap(({ name, value }) =>
    value !== undefined && names.includes(name) ? { value, source: `the command's ${name}` } : [],
  );
}

/** Finds the first of these flags, or of these subcommands. */
export function anyOf(...names: string[]): (args: Arguments) => string | undefined {
  return ({ flags, operands }) =>
    firstOf(...names)(flags) ?? names.find((name) => name.split(' ').every((word, index) => word === operands[index]));
}

export function listOf(text: string): string[] {
  return text.split(/\s+/);
}

/** Finds the first flag with one of these names. */
export function firstOf(...names: string[]): (flags: readonly Flag[]) => string | undefined {
  return (flags) => flags.find(({ name }) => names.includes(name))?.name;
}

/** Finds a flag with one of these names whose value is not the `usual` one. */
export function otherThan(usual: string, names: string, flags: readonly Flag[]): string | undefined {
  return flags.find(({ name, value = usual }) => value !== usual && listOf(names).includes(name))?.name;
}

/** A choice that is made with `long`, or with one of its other names. */
export function chosenByFlag(long: string, ...aliases: string[]): Selector {
  return { read: (flags) => lastValue(flags, [long, ...aliases]), write: (value) => [`${long}=${value}`] };
}

/** Splits `name=value` at its first `=`. */
export function splitAssignment(text: string): Flag {
  const at = text.indexOf('=');
  return at < 0 ? { name: text } : { name: text.slice(0, at), value: text.slice(at + 1) };
}

/** In a cluster such as `-ymx`, the first letter that needs a value takes the rest. */
function flagsIn(argument: string, valued: readonly string[]): Flag[] {
  if (argument.startsWith(COMPUTED)) return [{ name: COMPUTED }];
  if (argument.startsWith('--')) return [splitAssignment(argument)];
  if (!argument.startsWith('-')) return [];
  const flags: Flag[] = [];
  for (let at = 1; at < argument.length && argument[at] !== '='; at++) {
    const name = `-${argument[at]}`;
    const rest = argument.slice(at + 1);
    if (valued.includes(name) && rest !== '') return [...flags, { name, value: rest.replace(/^=/, '') }];
    flags.push({ name });
  }
  return flags;
}
