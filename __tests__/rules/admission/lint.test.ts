import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { ADAPTERS } from '../../../lib/rules/adapters/catalogue.ts';
import { evaluateAdmission } from '../../../lib/rules/admission/evaluate.ts';
import { KNOWN_VALUES, lintAdmission, nearMisses } from '../../../lib/rules/admission/lint.ts';
import { inEvaluationOrder } from '../../../lib/rules/admission/match.ts';
import { covers, shadowedRules } from '../../../lib/rules/admission/shadowing.ts';
import { TASK_TYPES } from '../../../lib/rules/admission/types.ts';
import { LOCAL_BACKENDS } from '../../../lib/sandbox/types.ts';
import { parseProjectFile } from '../../support/policy-text.ts';
import { allow, deny, enforce, subject } from './subject.ts';

const lint = (...rules) => lintAdmission(enforce(...rules));

test.each([
  [[deny('x', { adapters: ['Claude'] })], 'did you mean `claude`?'],
  [[allow('x', { roles: ['qa'] }), deny('freeze')], 'shadowed: the deny rule `freeze`'],
  [[allow('wide', { models: ['claude-*'] }), allow('x', { models: ['claude-opus-*'], roles: ['qa'] })], '`wide`'],
  [[deny('wide', { roles: ['*'] }), deny('x', { adapters: ['codex'] })], '`wide`'],
  [[deny('wide', { task_types: ['fix', 'research'] }), allow('x', { task_types: ['[fr]*'] })], '`wide`'],
])('%j is reported', (rules, text) => {
  expect(lint(...rules)).toEqual([{ ruleId: 'x', message: expect.stringContaining(text) }]);
});

test.each([
  [[allow('narrow', { models: ['claude-opus-*'] }), allow('wide', { models: ['claude-*'] })]],
  [[allow('all', { adapters: ['*'] }), deny('some', { adapters: ['codex'] })]],
  [[deny('one-letter', { models: ['?'] }), allow('all', { models: ['*'] })]],
  [[deny('custom', { endpoints: ['?*'] }), allow('built-in', { adapters: ['claude'] })]],
  [[deny('a', { sandboxes: ['none'] }), allow('b', { sandboxes: ['none', 'docker'] })]],
  [[allow('sets', { models: ['[!x]*', 'a[{,}]', 'opus[[]1m]'], task_types: ['up*'] })]],
])('%j raises no alarm', (rules) => {
  expect(lint(...rules)).toEqual([]);
});

const load = (rule) => parseProjectFile(JSON.stringify({ admission: { rules: [rule] } }), 'bernstein.yaml');

test.each([
  [{ roles: ['qa docs'] }, "is no role's name"],
  [{ roles: ['qa,docs'] }, "is no role's name"],
  [{ roles: ['qa', 'team/*'] }, "is no role's name"],
  [{ sandboxes: ['none|worktree'] }, "is no sandbox's name"],
  [{ task_types: ['fix', 'reserch'] }, 'is no task type'],
  [{ models: ['gpt-[5-4]'] }, 'reversed ranges'],
  [{ models: ['opus, sonnet'] }, 'stray space or comma'],
  [{ endpoints: ['https://a https://b'] }, 'which no URL has'],
  [{ sandboxes: ['!docker'] }, 'does not negate'],
  [{ adapters: ['{claude,codex}'] }, 'do not list alternatives'],
])('%j is an error at load', (axes, cause) => {
  for (const rule of [allow, deny]) expect(() => load(rule('x', axes))).toThrow(cause);
});

test('unusual values that a spawn can have are loaded', () => {
  const rule = deny('x', {
    roles: ['prüfer', '_a', '[!, ]*', '*.b@c'],
    models: ['Claude Opus (beta)'],
    adapters: ['My CLI'],
  });
  expect(load(rule).admission.rules).toEqual([rule]);
});

test.each([
  [{ adapters: ['Claude Code'] }, 'claude'],
  [{ adapters: ['cursor-agent'] }, 'cursor'],
  [{ adapters: ['claude codex'] }, 'claude'],
  [{ adapters: ['codex', 'gemeni'] }, 'gemini'],
  [{ adapters: ['Open*'] }, 'opencode'],
  [{ adapters: ['qwne'] }, 'qwen'],
  [{ sandboxes: ['Docker'] }, 'docker'],
])('%j is a near miss of %s', (axes, meant) => {
  expect(nearMisses(enforce(deny('x', axes)))).toEqual([expect.stringMatching(`^rule .x. .* mean .${meant}.`)]);
});

test("known values, and others' own names, are no near miss", () => {
  const adapters = [...ADAPTERS.map(({ id }) => id), 'generic', 'c*', 'in-house', 'kiro', 'cody', 'api'];
  expect(nearMisses(enforce(deny('x', { adapters, sandboxes: ['e2b', 'modal', 'none'] })))).toEqual([]);
  expect(KNOWN_VALUES.adapter).toEqual(expect.arrayContaining(ADAPTERS.map(({ id }) => id)));
  expect(KNOWN_VALUES.sandbox).toEqual(expect.arrayContaining([...LOCAL_BACKENDS]));
});

test('a rule reported as shadowed never decides a spawn', () => {
  const some = (...globs) => fc.subarray(globs, { maxLength: 2 });
  const rule = fc.record({
    effect: fc.constantFrom('allow', 'deny'),
    models: some('*', 'a*', '*b', 'a?', '?', 'ab', '[ab]', '[!a]*'),
    task_types: some('fix', '[fr]*', 'standard', '*'),
  });
  const subjects = ['', 'a', 'b', 'c', 'ab', 'ac', 'bb', 'acb'].flatMap((model) =>
    TASK_TYPES.map((task_type) => ({ ...subject, model, task_type })),
  );
  let reported = 0;
  const neverDecides = fc.property(fc.array(rule, { minLength: 2, maxLength: 4 }), (rules) => {
    const policy = enforce(...rules.map((each, index) => ({ id: `r${index}`, ...each })));
    const shadowed = lintAdmission(policy).map(({ ruleId }) => ruleId);
    reported += shadowed.length;
    return subjects.every((each) => !shadowed.includes(evaluateAdmission(policy, each).rule_id));
  });
  fc.assert(neverDecides, { seed: 1, numRuns: 100 });
  expect(reported).toBeGreaterThan(30);
});

test('the search for a winner finds the one that comparing every pair does', () => {
  const glob = fc.array(fc.constantFrom('a', 'b', 'ab', '*', '*', '?', '[ab]', '[', ']'), {
    minLength: 1,
    maxLength: 3,
  });
  const globs = fc.array(
    glob.map((parts) => parts.join('')),
    { maxLength: 2 },
  );
  const rule = fc.record({ effect: fc.constantFrom('allow', 'deny'), models: globs, endpoints: globs });
  let found = 0;
  const agrees = fc.property(fc.array(rule, { minLength: 10, maxLength: 25 }), (some) => {
    const rules = inEvaluationOrder(some.map((each, index) => ({ id: `r${index}`, ...each })));
    const winners = shadowedRules(rules);
    found += winners.size;
    const naive = rules.map((each, index) => rules.slice(0, index).find((other) => covers(other, each))?.id);
    expect(rules.map((each) => winners.get(each)?.id)).toEqual(naive);
  });
  fc.assert(agrees, { seed: 1, numRuns: 150 });
  expect(found).toBeGreaterThan(300);
});

test('rules that have nothing to do with each other are not compared', () => {
  const readsOf = (length) => {
    let reads = 0;
    const counting = { get: (rule, key) => ++reads && rule[key] };
    const rule = (_, index) => allow(`r${index}`, { roles: ['qa'], models: [`claude-*-${index}-x*`] });
    shadowedRules(Array.from({ length }, rule).map((each) => new Proxy(each, counting)));
    return reads;
  };
  expect(readsOf(800) / readsOf(100)).toBeLessThan(10);
});
