// Reads a command line up to the cursor against the commands' own definitions.
import type { Argument, Command, Option } from 'commander';

export type Candidate = { word: string; description?: string };

interface Expected {
  /** Known words, or a kind of thing that has to be looked up. */
  what: Candidate[] | 'files' | 'programs' | 'sessions' | 'worktrees';
  /** What has been typed of it. */
  typed: string;
  /** The values of the options before it. */
  options: Record<string, string>;
}

const KINDS: Record<string, Expected['what']> = {
  ...{ file: 'files', dir: 'files', path: 'files', address: 'files' },
  ...{ command: 'programs', session: 'sessions', worktree: 'worktrees' },
};

/** `words` follow the program's name, and the last is the one under the cursor. */
export function expectedAfter(program: Command, words: readonly string[]): Expected {
  const options: Record<string, string> = {};
  let command = program;
  let awaiting: Option | undefined;
  let operands = 0;
  let takesOptions = true;
  const optionNamed = (word: string) => command.options.find(({ long, short }) => word === long || word === short);
  const wrapsAgent = () => command.registeredArguments[0]?.name() === 'command';

  const split = words.flatMap((word) => /^(--[^=]+)=(.*)$/s.exec(word)?.slice(1) ?? word);
  const last = split.pop() ?? '';
  // Bash makes a word of the sign in `--role=qa`.
  const typed = last === '=' ? '' : last;
  for (const word of split.filter((each) => each !== '=')) {
    const below = operands === 0 && command.commands.find((each) => each.name() === word);
    if (awaiting) {
      options[awaiting.attributeName()] = word;
      awaiting = undefined;
    } else if (takesOptions && word === '--') takesOptions = false;
    else if (takesOptions && word.startsWith('-'))
      awaiting = optionNamed(word)?.required ? optionNamed(word) : undefined;
    else if (below) command = below;
    else {
      operands++;
      takesOptions &&= !wrapsAgent();
    }
  }

  const help = command.createHelp();
  const expected = (what: Expected['what']) => ({ what, typed, options });
  if (awaiting) return expected(valuesOf(awaiting, /<(\w+)/.exec(awaiting.flags)?.[1] ?? ''));
  if (takesOptions && typed.startsWith('-'))
    return expected(help.visibleOptions(command).map(({ long = '', description }) => ({ word: long, description })));
  if (command.commands.length > 0 && operands === 0)
    return expected(
      help.visibleCommands(command).map((each) => ({ word: each.name(), description: each.description() })),
    );
  if (wrapsAgent() && operands > 0) return expected('files');
  const all = command.registeredArguments;
  const argument = all[operands] ?? all.find(({ variadic }) => variadic);
  return expected(argument ? valuesOf(argument, argument.name()) : []);
}

function valuesOf({ argChoices }: Argument | Option, valueName: string): Expected['what'] {
  return argChoices?.map((word) => ({ word })) ?? KINDS[valueName] ?? [];
}
