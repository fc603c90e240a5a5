import { shellQuote } from '../../common/text.ts';
import { COMPUTED, commandsOf, type ScriptWord } from './shell-script.ts';

/** A word of the command line, or of a script within it. Each edit gives the whole command line, and is absent if unsafe. */
export interface Word {
  text: string;
  followedBy?(added: readonly string[]): string[];
  replacedBy?(text: string): string[];
}

export function wordsOf(argv: readonly string[]): Word[] {
  return argv.map((text, index) => ({
    text,
    followedBy: (added) => argv.toSpliced(index + 1, 0, ...added),
    replacedBy: (other) => argv.with(index, other),
  }));
}

/** The commands of a script. `parameters` are its `$0`, `$1` and so on, which only a lone command is sure to find unchanged. */
export function commandsIn(script: Word, parameters: readonly Word[] = []): Word[][] {
  const commands = commandsOf(script.text);
  const editable = script.text.includes(COMPUTED) ? { text: script.text } : script;
  // Each further `"$@"` is taken as unknown, or a short script could stand for a vast command.
  const all = script.text.indexOf('"$@"');
  return commands.map((words) =>
    words.flatMap((word) => {
      const parameter = commands.length === 1 && /^"\$([@\d])"$/.exec(script.text.slice(word.start, word.end))?.[1];
      if (parameter === '@' && word.start === all) return parameters.slice(1);
      return (parameter && parameters[Number(parameter)]) || within(editable, word);
    }),
  );
}

function within({ text: script, replacedBy }: Word, { text, start, end, inBackticks }: ScriptWord): Word {
  if (!replacedBy || inBackticks) return { text };
  const edit = (from: number, inserted: string) => replacedBy(script.slice(0, from) + inserted + script.slice(end));
  return {
    text,
    followedBy: (added) => edit(end, added.map((word) => ` ${shellQuote(word)}`).join('')),
    replacedBy: (other) => edit(start, shellQuote(other)),
  };
}
