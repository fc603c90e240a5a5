import { basename } from 'node:path';
import { ADAPTERS } from './catalogue.ts';
import type { Adapter } from './types.ts';

/** Only a version, a range, a tag or Python's extras: `name@git+…` is another package. */
const VERSION = /(?<=.)(\[[\w,-]+\])?(@[\w^~<>=*][\w.^~<>=*+-]*|[=~<>]=[\w.*]+)?$/;
const MAX_NAME_LENGTH = 4096;

/** How a word is used: looked up as a command, given to a package runner, or neither, as an interpreter's file is. */
export type Use = 'command' | 'package' | 'file';

/** The agent that a word names, as a program, a path, a Python module or a package. */
export function agentNamed(word: string, use: Use): Adapter | undefined {
  const aliased = use === 'command' && ADAPTERS.find(({ alias }) => alias === word);
  if (aliased) return aliased;
  if (word.length > MAX_NAME_LENGTH) return undefined;
  if (use === 'package' && !/^[.~\0]{0,2}\//.test(word) && !word.includes('node_modules/')) {
    const name = word.replace(/^(.*@)?npm:/, '').replace(VERSION, '');
    const isAlias = word.includes('npm:');
    return ADAPTERS.find(({ programs, packages }) => packages?.includes(name) || (!isAlias && programs.includes(name)));
  }
  const program = basename(word).replace(/\.exe$/, '');
  const installed = /(?:^|\/)node_modules\/((?:@[^/]+\/)?[^/]+)(?:\/(?!.*node_modules\/).*\.[cm]?js|\/?)$/.exec(
    word,
  )?.[1];
  return ADAPTERS.find(
    ({ programs, packages, paths }) =>
      programs.includes(program) || packages?.includes(installed ?? '') || paths?.test(word),
  );
}

/** Whether any of the text, split as a shell or an option might split it, names an agent. */
export function mentionsAgent(text: string): boolean {
  const words = new Set(text.replace(/^-[a-zA-Z]/, '').split(/[\s='"`;&|()]+/));
  return [...words].some((word) => agentNamed(word, 'file') ?? agentNamed(word, 'package'));
}
