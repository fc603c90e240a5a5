export type Assignment = { name: string; line: number };

/** A comment, a separator or a word. Quotes count only after `=`, so that a stray apostrophe hides no later line. */
const WORD = /#.*|[\n;]|(?:="(?:[^"\\]|\\[\s\S])*"|='[^']*'|[^\s;])+/g;

const NAME = /^[A-Za-z_]\w*$/;

/** The variables to which a shell's start-up file or a `.env` file gives a value. */
export function assignmentsIn(text: string): Assignment[] {
  const found: Assignment[] = [];
  let line = 1;
  let before: string[] = [];
  for (const [word] of text.matchAll(WORD)) {
    const name = nameSetBy(word, before);
    if (name !== undefined && NAME.test(name)) found.push({ name, line });
    before = word === '\n' || word === ';' ? [] : [...before.slice(-1), word];
    line += word.split('\n').length - 1;
  }
  return found;
}

function nameSetBy(word: string, before: readonly string[]): string | undefined {
  const [previous, beforeThat] = before.toReversed();
  // fish's `set -gx NAME value`, csh's `setenv NAME value`, and a `.env` file's `NAME = value`.
  if ((beforeThat === 'set' && /^-(\w*x|-export)/.test(previous ?? '')) || previous === 'setenv') return word;
  if (word.startsWith('=')) return previous;
  return /^([^=]+)=(?!(""|'')?$)/.exec(word)?.[1];
}
