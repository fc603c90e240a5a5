/** The code points from `low` to `high`, both included. */
type Range = readonly [low: number, high: number];

/** One step of a pattern: a run of any length, this code point, or one code point of a set. */
type Token = '*' | number | { negated: boolean; ranges: readonly Range[] };

const ANY_CHARACTER: Token = { negated: true, ranges: [] };

/**
 * Python's `fnmatchcase`: the whole name, case-sensitive, by code point. Unlike in a path glob, `*` crosses `/`.
 * It takes at most the pattern's length times the name's in steps.
 */
export function fnmatch(pattern: string, name: string): boolean {
  return matchTokens(tokenise(pattern), codePoints(name));
}

/** True only if `outer` matches every name that `inner` matches. It may miss a pair that differs in form alone. */
export function globCovers(outer: string, inner: string): boolean {
  return matchTokens(tokenise(outer), tokenise(inner));
}

/** Whether any name matches: none does when a set is empty, as `[z-a]` is. */
export function globCanMatch(pattern: string): boolean {
  return tokenise(pattern).every((token) => typeof token !== 'object' || token.negated || token.ranges.length > 0);
}

/** Only the latest `*` is ever retried: whatever an earlier one could take, the latest can take too. */
function matchTokens(pattern: readonly Token[], text: readonly Token[]): boolean {
  let step = 0;
  let position = 0;
  let star: { step: number; position: number } | undefined;
  while (position < text.length) {
    if (pattern[step] === '*') {
      step += 1;
      star = { step, position };
    } else if (accepts(pattern[step], text[position])) {
      step += 1;
      position += 1;
    } else if (star) {
      star.position += 1;
      ({ step, position } = star);
    } else {
      return false;
    }
  }
  return pattern.slice(step).every((token) => token === '*');
}

function accepts(token: Token | undefined, item: Token | undefined): boolean {
  if (typeof token !== 'object') return token === item;
  if (typeof item === 'number')
    return token.ranges.some(([low, high]) => low <= item && item <= high) !== token.negated;
  return item !== '*' && (token === ANY_CHARACTER || JSON.stringify(token) === JSON.stringify(item));
}

function tokenise(pattern: string): Token[] {
  const chars = [...pattern];
  const lastClose = chars.lastIndexOf(']');
  const tokens: Token[] = [];
  for (let index = 0; index < chars.length; index += 1) {
    const char = chars[index] ?? '';
    const negated = chars[index + 1] === '!';
    const firstMember = index + (negated ? 2 : 1);
    if (char === '[' && firstMember < lastClose) {
      // The first member is never the closing bracket, even if it is a `]`.
      index = chars.indexOf(']', firstMember + 1);
      tokens.push({ negated, ranges: rangesOf(chars.slice(firstMember, index).join('')) });
    } else if (char === '?') {
      tokens.push(ANY_CHARACTER);
    } else {
      tokens.push(char === '*' ? '*' : codePoint(char));
    }
  }
  return tokens;
}

function rangesOf(members: string): Range[] {
  return [...members.matchAll(/(.)(?:-(.))?/gsu)]
    .map(([, low = '', high = low]): Range => [codePoint(low), codePoint(high)])
    .filter(([low, high]) => low <= high);
}

function codePoints(text: string): number[] {
  return Array.from(text, codePoint);
}

function codePoint(char: string): number {
  return char.codePointAt(0) ?? 0;
}
