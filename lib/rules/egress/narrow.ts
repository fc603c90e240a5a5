// Two roles in one network. Rules are compared as written, since even `**` does not cover an exact name, which may be private.
import { type RuleSet, STRICTEST_FIRST } from './types.ts';

/** What `wide` lets through and `narrow` may not, in words. */
export function excessOver(narrow: RuleSet, wide: RuleSet): string[] {
  const { mode, allow, deny } = narrowed(wide, narrow);
  return [
    ...(mode === wide.mode ? [] : [`has the mode \`${wide.mode}\``]),
    ...wide.allow.filter((rule) => !allow.includes(rule)).map((rule) => `allows \`${rule}\``),
    ...deny.filter((rule) => !wide.deny.includes(rule)).map((rule) => `does not deny \`${rule}\``),
  ];
}

/** Rules that let through nothing that either refuses. Both must be in their canonical spelling. */
export function narrowed(rules: RuleSet, by: RuleSet): RuleSet {
  if (by.mode === 'off') return rules;
  return {
    mode: STRICTEST_FIRST.find((mode) => mode === rules.mode || mode === by.mode) ?? 'enforce',
    allow: rules.allow.filter((rule) => by.allow.includes(rule)),
    deny: [...new Set([...rules.deny, ...by.deny])],
  };
}
