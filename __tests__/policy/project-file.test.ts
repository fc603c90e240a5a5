import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parse } from 'yaml';
import { PolicyError } from '../../lib/common/errors.ts';
import { executorFor } from '../../lib/policy/project-file.ts';
import { parseProjectFile } from '../support/policy-text.ts';
import { fixture } from '../support/world.ts';
import { faultOf } from './faults.ts';

const CLEAN = readFileSync(fixture('projects/payments/bernstein.yaml'), 'utf8');
const read = (text) => parseProjectFile(text, 'f');
const rule = (line) => `admission:\n  rules:\n    - id: a\n      effect: deny\n      ${line}\n`;

describe('files as people save them', () => {
  test.each([
    ['a BOM', `\uFEFF${CLEAN}`],
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['lone CRs after a comment', `# policy\n${CLEAN}`.replaceAll('\n', '\r')],
    ['comments in any script', CLEAN.replaceAll('\n', ' # größe 支付\n')],
    ['document markers', `---\n${CLEAN}...\n`],
    ['JSON with tabs', JSON.stringify(parse(CLEAN), null, '\t')],
    ['unrelated keys', `${CLEAN}mission: x\nemission: 1\npermissions: {admission: free}\n__proto__: {cli: x}\n7: x\n`],
    ["Bernstein's own budget", `${CLEAN.replace(/^budget:.*\n/m, '')}budget: $20\n`],
    ['an anchor', `boxed: &b {sandboxes: [docker]}\n${CLEAN.replaceAll('sandboxes: [docker]', '<<: *b')}`],
  ])('%s', (_, text) => {
    expect(read(text)).toEqual(read(CLEAN));
    expect(read(text).admission.rules).toHaveLength(3);
  });

  test('a key of the mapping beats a merged one, and an earlier merge a later', () => {
    const text = `x: &x {roles: [x], models: [x]}\ny: &y {models: [y], adapters: [y]}\n${rule('roles: [own]\n      <<: [*x, *y]')}`;
    expect(read(text).admission.rules).toEqual([
      { id: 'a', effect: 'deny', roles: ['own'], models: ['x'], adapters: ['y'] },
    ]);
  });

  test.each(['', '%YAML 1.1\n---\n'])('`off`, `no` and a date are text after %j', (head) => {
    const text = `${head}admission: {mode: off, rules: [{id: no, effect: deny}, {id: 2026-01-02, effect: deny}]}`;
    expect(read(text).admission).toMatchObject({ mode: 'off', rules: [{ id: 'no' }, { id: '2026-01-02' }] });
  });

  test('one anchor may be used by a thousand rules', () => {
    const rules = Array.from({ length: 1000 }, (_, id) => `  - {id: r${id}, effect: deny, roles: *r}\n`);
    expect(read(`r: &r [qa]\nadmission:\n  rules:\n${rules.join('')}`).admission.rules).toHaveLength(1000);
  });
});

describe('a fault is named, with its place', () => {
  const bomb = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]\n`).join('');

  test.each([
    [rule('adaptors: [x]'), 'f:5:7: unknown key `adaptors` in admission rule `a` (did you mean `adapters`?)'],
    ['admission: {rules: [{id: a, efect: deny}]}', /f:1:29: unknown key `efect`.*`effect`/],
    ['admission: {rules: [{id: a, effect: Deny}]}', /f:1:29: `effect` of admission rule `a` cannot be `Deny`.*`deny`/],
    ['admission: {rules: [{effect: deny}]}', /f:1:21: `admission.rules\[0]` has no `id`/],
    [`${rule('')}    - {id: a, effect: deny}`, /f:6:8: duplicate admission rule id `a`/],
    ['admission: {rules: [{id: a, effect: allow, roles: []}]}', /f:1:21: .*without constraining any axis/],
    ['admission: {rules: [{id: "operator:a", effect: deny}]}', /cannot start with `operator:`/],
    ['admission:\n', /f:1:1: `admission` must be a mapping, but is empty/],
    [rule('models: claude'), /f:5:7: `models` of admission rule `a` must be a list, but is text/],
    [rule('models: [4.1]'), /f:5:16: `models\[0]` .* must be text, but is a number \(put the value in quotes/],
    [rule('models: [*]'), /f:5:16: a bare `\*`.*`models`.*quotes/],
    [rule('models: [*-mini]'), /f:5:16: `\*-mini` is a YAML alias.*quotes/],
    [rule('models: [!none]'), /f:5:16: .*YAML tag/],
    [rule('models: [“claude-*”]'), /f:5:16: .*typographic quote/],
    [rule('effect: allow'), /f:5:7: key `effect` is repeated/],
    [rule('<<: text'), /f:5:7: `<<` merges only mappings/],
    [`x: &x\n  modles: [a]\n${rule('<<: *x')}`, /f:2:3: unknown key `modles`/],
    ['admission:\n\tmode: warn\n', /f:2:1: a tab .*`mode`/],
    ['goal: x\n---\nadmission: {}\n', /f:2:1: .*second YAML document/],
    ['```yaml\nadmission: {}\n```\n', /f:1:1: .*code fence/],
    ['goal: x\n<<<<<<< HEAD\ncli: a\n=======\ncli: b\n', /f:2:1: .*merge conflict/],
    ['goal:\u00a0x\nadmission: {}\n', /f:1:1: .*no-break space/],
    ['- admission\n', /the file must be a mapping, but is a list/],
    ['a: &a [*a]\n', /no anchor before it/],
    [`a0: &a0 [x]\n${bomb}`, /aliases expand this file past 16 MB/],
    [`a: ${'['.repeat(200)}${']'.repeat(200)}`, /nested too deeply/],
    [`${'- '.repeat(20_000)}a\nb: c`, /nested too deeply/],
    ['role_model_policy: {qa: {endpoint: lba}}\nlocal_endpoints: {lab: {}}', /f:1:26: endpoint `lba`.*mean `lab`/],
    ['role_model_policy: {qa: {endpoint: constructor}}', /endpoint `constructor` is not in/],
    ['budget: {usd: 5}', /f:1:10: `budget.usd` is a profile's key/],
    ['roles: {qa: {budget: {tokens: 5}}}', /`roles.qa.budget` is a profile's key/],
    ['sandbox: e2b', /f:1:1: `sandbox` is not valid.*`podman`/],
  ])('case %#', (text, fault) => {
    expect(faultOf(() => read(text))).toMatch(fault);
  });

  test.each([
    ...['Admission', 'admissions', 'admision', 'admisoin', 'ADMISSION', 'admission_policy', '\u200badmission'].map(
      (key) => `goal: x\n${key}: {rules: []}\n`,
    ),
    'admission: {}\nadmissions: {}\n',
    'sandbox:\n  runtime: docker\n  admission:\n    rules: []\n',
    'admission: {mode: warn}\nrules:\n  - {id: a, effect: deny}\n',
  ])('a misplaced gate does not read as no gate: %j', (text) => {
    expect(faultOf(() => read(text))).toMatch(/^f:[23]:\d: .*would be ignored/);
  });

  test('any damage to a file gives a policy or a placed PolicyError', () => {
    const junk = fc.string({ unit: fc.constantFrom(...'*&!:-[]{}"\'#|>?,%@ \t\n<a1'), maxLength: 4 });
    const damaged = fc.tuple(fc.nat(CLEAN.length), fc.nat(20), junk);
    const isHandled = ([at, cut, text]) => {
      try {
        return read(CLEAN.slice(0, at) + text + CLEAN.slice(at + cut)).executors.roles instanceof Map;
      } catch (error) {
        return error instanceof PolicyError && /^f:\d+:\d+$/.test(error.at) && Boolean(error.hint);
      }
    };
    fc.assert(fc.property(damaged, isHandled), { seed: 1, numRuns: 150 });
  });
});

describe("the project's choice for a spawn", () => {
  const { executors } = read(`
cli: auto
model: top
role_model_policy:
  default: {model: fallback}
  qa: {provider: codex}
  lab: {cli: qwen, provider: codex, endpoint: lab}
local_endpoints:
  lab: {base_url: "http://lab/v1", model: local}
`);

  test.each([
    ['backend', { model: 'fallback' }],
    ['constructor', { model: 'fallback' }],
    ['qa', { adapter: 'codex', model: 'top' }],
    ['lab', { adapter: 'qwen', model: 'local', endpoint: 'http://lab/v1' }],
  ])('%s', (role, choice) => {
    expect(executorFor(executors, role)).toEqual(choice);
  });

  test.each([
    ['{image: i, network_mode: none}', { runtime: 'docker', images: { default: 'i' }, networkMode: 'none' }],
    ['{enabled: No, runtime: podman}', undefined],
  ])('sandbox: %s', (block, sandbox) => {
    expect(read(`sandbox: ${block}`).executors.sandbox).toEqual(sandbox);
  });
});
