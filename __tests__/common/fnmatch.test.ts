import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { fnmatch, globCanMatch, globCovers } from '../../lib/common/fnmatch.ts';

const textOf = (units, maxLength) => fc.string({ unit: fc.constantFrom(...units), maxLength });
const patterns = textOf([...'ab*?[]!-^\\/\n😀', '*', '[a-b]', '[!a]', '[b-a]'], 6);
const names = textOf([...'aaabbb[]!-^\\/\n😀'], 4);

/** The rules, one a branch, with no thought for time. */
function naiveMatch([head, ...rest], name) {
  if (head === undefined) return name.length === 0;
  if (head === '*') return naiveMatch(rest, name) || (name.length > 0 && naiveMatch([head, ...rest], name.slice(1)));
  if (name.length === 0) return false;
  const negated = rest[0] === '!';
  const close = head === '[' ? rest.indexOf(']', negated ? 2 : 1) : -1;
  if (close === -1) return (head === '?' || head === name[0]) && naiveMatch(rest, name.slice(1));
  const inside = inSet(rest.slice(negated ? 1 : 0, close), name[0].codePointAt(0));
  return inside !== negated && naiveMatch(rest.slice(close + 1), name.slice(1));
}

function inSet(members, point) {
  if (members.length === 0) return false;
  const [low, , high] = members.map((char) => char.codePointAt(0));
  if (members[1] === '-' && high !== undefined)
    return (low <= point && point <= high) || inSet(members.slice(3), point);
  return low === point || inSet(members.slice(1), point);
}

test.each([
  ['*', 'openai/gpt-5', true],
  ['*', '', true],
  ['a*z', 'a\n.z', true],
  ['?', '😀', true],
  ['??', '😀', false],
  ['claude-*', 'Claude-x', false],
  ['claude', 'claude\n', false],
  ['[^a]', '^', true],
  ['[^a]', 'b', false],
  ['[]]', ']', true],
  ['[!]]', ']', false],
  ['[a-]', '-', true],
  ['[z-a]', 'z', false],
  ['[!z-a]', 'z', true],
  ['[a', '[a', true],
  ['\\*', '\\x', true],
  ['{a,b}', 'a', false],
  ['!a', 'b', false],
])('%j against %j is %j', (pattern, name, match) => {
  expect(fnmatch(pattern, name)).toBe(match);
});

test('it agrees with a naive matcher', () => {
  const verdicts = [];
  const agrees = fc.property(patterns, fc.array(names, { minLength: 10 }), (pattern, some) =>
    [pattern, ...some].every((name) => {
      verdicts.push(naiveMatch([...pattern], [...name]));
      return fnmatch(pattern, name) === verdicts.at(-1);
    }),
  );
  fc.assert(agrees, { seed: 1, numRuns: 600 });
  expect(verdicts.filter(Boolean).length).toBeGreaterThan(300);
});

test('patterns that stall a backtracking matcher finish', () => {
  expect(fnmatch(`${'*a'.repeat(100)}b`, 'a'.repeat(5000))).toBe(false);
  expect(fnmatch('['.repeat(5000), '['.repeat(5000))).toBe(true);
});

test('a glob covers another only if it matches all that the other does', () => {
  const globs = fc.sample(textOf([...'ab*?', '[ab]', '[!a]'], 3), { seed: 2, numRuns: 60 });
  const words = [...new Set(fc.sample(textOf([...'abc*'], 4), { seed: 3, numRuns: 100 }))];
  const pairs = globs.flatMap((outer) =>
    globs.filter((inner) => globCovers(outer, inner)).map((inner) => [outer, inner]),
  );
  expect(pairs.filter(([outer, inner]) => outer !== inner).length).toBeGreaterThan(50);
  expect(pairs.filter(([outer, inner]) => words.some((w) => fnmatch(inner, w) && !fnmatch(outer, w)))).toEqual([]);
});

test('only an empty set keeps a glob from matching anything', () => {
  expect(['a[z-a]', '[!z-a]', '[z-ab]', '[]', ''].map(globCanMatch)).toEqual([false, true, true, true, true]);
});
