import { fnmatch, globCanMatch } from '../../common/fnmatch.ts';
import { didYouMean } from '../../common/text.ts';
import { ADAPTERS } from '../adapters/catalogue.ts';
import { patternsOf } from './match.ts';
import { shadowedRules } from './shadowing.ts';
import { type AdmissionPolicy, type AdmissionRule, AXES, type Axis, TASK_TYPES } from './types.ts';

/** The values that an axis usually has. Others are possible, since a launch may declare its own. */
export const KNOWN_VALUES = {
  adapter: [...ADAPTERS.map(({ id }) => id), 'generic', 'auto'],
  sandbox: ['none', 'worktree', 'bwrap', 'srt', 'docker', 'podman', 'kubernetes'],
} as const;

/** The second pattern takes milliseconds to build, which only a name beyond ASCII pays. */
const isNameGlob = (text: string) =>
  /^[\w*?][\w.@*?-]*$/.test(text) || /^(?![.@-])[\p{L}\p{M}\p{N}._@*?-]+$/u.test(text);

/** Rules that cannot do what they seem to: a near miss of a known value, or an earlier rule that always wins. */
export function lintAdmission({ rules }: AdmissionPolicy): { ruleId: string; message: string }[] {
  const winners = shadowedRules(rules);
  return rules.flatMap((rule) => {
    const missed = slips(rule);
    const winner = winners.get(rule);
    if (missed.length > 0 || !winner) return missed.map((message) => ({ ruleId: rule.id, message }));
    const cause = `the ${winner.effect} rule \`${winner.id}\` decides every spawn that it matches`;
    return { ruleId: rule.id, message: `rule \`${rule.id}\` is shadowed: ${cause}` };
  });
}

/** Why no spawn could ever match this pattern. In a deny rule, such a one would fail open. */
export function whyImpossible(axis: Axis, pattern: string): string | undefined {
  if (!globCanMatch(pattern)) return 'has a set that holds only reversed ranges';
  // Habits from other glob dialects. No real value has these forms.
  if (pattern.startsWith('!')) return 'starts with `!`, which does not negate';
  if (/^[^[{]*\{[^[{},]*,[^[{}]*\}/.test(pattern)) return 'has braces, which do not list alternatives';
  if (axis === 'task_type' && !TASK_TYPES.some((type) => fnmatch(pattern, type))) {
    return `is no task type (${TASK_TYPES.join(', ')})`;
  }
  // What follows a `[` may be a set, whose members need not all be possible.
  const plain = pattern.replace(/\[.*/s, '*');
  if ((axis === 'role' || axis === 'sandbox') && !isNameGlob(plain)) {
    return `is no ${axis}'s name, which has only letters, digits and \`._@-\``;
  }
  if (axis === 'endpoint' && /\s/.test(plain)) return 'has a space, which no URL has';
  if (/^\s|[\s,]$|, /.test(plain)) return 'has a stray space or comma';
  return undefined;
}

/** Patterns that match no known adapter or sandbox, and are probably slips for one. */
export function nearMisses({ rules }: AdmissionPolicy): string[] {
  return rules.flatMap(slips);
}

function slips(rule: AdmissionRule): string[] {
  return (['adapter', 'sandbox'] as const).flatMap((axis) =>
    patternsOf(rule, axis).flatMap((pattern) => {
      const hint = slipFor(pattern, KNOWN_VALUES[axis]);
      const has = `rule \`${rule.id}\` has \`${pattern}\` in \`${AXES[axis]}\``;
      return hint ? `${has}, which matches no known ${axis}: ${hint}` : [];
    }),
  );
}

/** A product's name, such as `Claude Code` or `@openai/codex`, holds the value as one of its words. */
function slipFor(pattern: string, known: readonly string[]): string | undefined {
  if (known.some((value) => fnmatch(pattern, value))) return undefined;
  const lowered = pattern.toLowerCase();
  const words = lowered.split(/[^a-z]+/);
  const meant = known.find((value) => words.includes(value) || fnmatch(lowered, value));
  // Two edits lead from any short name to another.
  const hasItsLetters = (value: string) => [...lowered].every((letter) => value.includes(letter));
  return didYouMean(meant ?? pattern, meant || pattern.length > 4 ? known : known.filter(hasItsLetters));
}
