import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { evaluateAdmission } from '../../lib/admission/evaluate.ts';
import { lintAdmission } from '../../lib/admission/lint.ts';
import { TASK_TYPES } from '../../lib/admission/types.ts';
import { allow, deny, enforce, subject } from './subject.ts';

const lint = (...rules) => lintAdmission(enforce(...rules));

test.each([
  [[allow('x', { task_types: ['bugfix'] })], 'can never match: `bugfix` in `task_types` is no task type'],
  [[deny('x', { task_types: ['fix', 'reserch'] })], 'has a pattern that can never match: `reserch`'],
  [[deny('x', { models: ['gpt-[5-4]'] })], 'reversed ranges'],
  [[deny('x', { sandboxes: ['!docker'] })], 'does not negate'],
  [[deny('x', { adapters: ['{claude,codex}'] })], 'do not list alternatives'],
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
