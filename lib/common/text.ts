import { closest, distance } from 'fastest-levenshtein';

/** Controls, line separators and direction overrides: whatever could move a cursor or forge a line. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const UNPRINTABLE = /[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

/** Makes text from an agent or a file safe for one line of a terminal or a log. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (char) => (char === '\n' ? '\\n' : unicodeEscape(char)));
}

/** Indented JSON that is safe for a terminal too: `JSON.stringify` escapes only the C0 controls. */
export function printableJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(UNPRINTABLE, (char) => (char === '\n' ? char : unicodeEscape(char)));
}

export function unicodeEscape(char: string): string {
  return `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** A hint naming the candidate that `word` is probably a slip for. */
export function didYouMean(word: string, candidates: readonly string[]): string | undefined {
  if (candidates.length === 0) return undefined;
  const lowered = candidates.map((candidate) => candidate.toLowerCase());
  const best = closest(word.toLowerCase(), lowered);
  const isNear = distance(word.toLowerCase(), best) <= Math.max(2, Math.floor(best.length / 5));
  return isNear ? `did you mean \`${candidates[lowered.indexOf(best)]}\`?` : undefined;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function shellQuote(word: string): string {
  return /^[\w./:-][\w./:=,@%+-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
