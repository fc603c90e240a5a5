import { chmodSync, mkdirSync } from 'node:fs';
import { afterAll, describe, expect, test } from '@jest/globals';
import { writeDecisionRecord } from '../../lib/audit/decision-record.ts';
import { selectedSubjects } from '../../lib/cli/policy/selected-subjects.ts';
import { readGates } from '../../lib/cli/policy/standing.ts';
import { writeStarters } from '../../lib/cli/policy/starters.ts';
import { validatePolicyFiles } from '../../lib/cli/policy/validate-files.ts';
import { admit } from '../../lib/rules/admission/evaluate.ts';
import { standIn } from '../support/stand-in.ts';
import { closeWorlds, fixture, World } from '../support/world.ts';

afterAll(closeWorlds);

const CREDENTIALS = '.bernstein/credential_policy.yaml';
const PROFILE = '.bernstein/profile.yaml';
const allow = (id, adapters) => ({ id, effect: 'allow', adapters });
const gate = (mode, ...rules) => ({ admission: { mode, rules } });

describe('admission check', () => {
  test("a project's mode does not lift the operator's ceiling", async () => {
    const settings = gate('enforce', allow('any', ['*']), { id: 'boxed', effect: 'deny', sandboxes: ['worktree'] });
    const world = new World({ 'bernstein.yaml': gate('off', allow('all', ['*'])) }, { settings });
    const { code, stdout, stderr } = await world.cli(['admission', 'check']);
    expect(code).toBe(1);
    expect(stdout).toMatch(/^Admission policy mode: enforce\n.*refuse +operator:boxed\n$/s);
    expect(stderr).toMatch(/assumed adapter `auto` and sandbox `worktree`.*run --dry-run/);
  });

  test("an endpoint's password and query are neither judged nor shown", () => {
    const base_url = 'https://u:PASS@h.example/v1?key=K';
    const { executors } = readGates(
      new World({ 'bernstein.yaml': { role_model_policy: { qa: { base_url } } } }).location,
    );
    for (const pinned of [{}, { endpoint: base_url }]) {
      expect(selectedSubjects(executors, pinned)).toMatchObject([{ endpoint: 'https://h.example/v1' }]);
    }
  });

  test('a role with no entry is judged by the `default` entry, as its spawn is', () => {
    const role_model_policy = { default: { cli: 'codex', model: 'o3', base_url: 'https://h.example' }, qa: {} };
    const { executors } = readGates(new World({ 'bernstein.yaml': { model: 'top', role_model_policy } }).location);
    expect(['docs', 'qa'].flatMap((role) => selectedSubjects(executors, { role }))).toMatchObject([
      { adapter: 'codex', model: 'o3', endpoint: 'https://h.example' },
      { adapter: 'auto', model: 'top', endpoint: '' },
    ]);
  });

  test('--json is JSON with no block too', async () => {
    expect(await new World().json(['admission', 'check'])).toMatchObject({
      mode: 'off',
      rows: [{ role: 'default', decision: 'allow', reason: 'no admission policy declared' }],
    });
  });

  test('text from the file cannot reach the terminal as escapes or lines', async () => {
    const file = { model: '\x1b[2J\nforged', ...gate('enforce', { id: '\x9b0m', effect: 'deny', models: ['*'] }) };
    const { stdout, stderr } = await new World({ 'bernstein.yaml': file }).cli(['admission', 'check']);
    expect(stdout).toContain('\\u001b[2J\\nforged');
    expect(stdout + stderr).toMatch(/^[ -~\n]*$/);
  });
});

test('admission replay reproduces every rule id, and lists what a draft would change', async () => {
  const world = new World(
    {
      'bernstein.yaml': gate('warn', allow('c', ['c*'])),
      'my draft.yaml': gate('enforce', allow('renamed', ['claude'])),
    },
    { settings: gate('enforce', allow('any', ['*']), { id: 'no-amp', effect: 'deny', adapters: ['amp'] }) },
  );
  const { gates } = readGates(world.location);
  for (const adapter of ['claude', 'codex', 'gemini', 'amp']) {
    const subject = { role: 'qa', adapter, model: '', endpoint: '', sandbox: 'none', task_type: 'fix' };
    await writeDecisionRecord(world.location, `qa-${adapter}`, admit(gates, subject));
  }
  const early = { role: 'qa', adapter: '', model: '', endpoint: '', sandbox: '', task_type: 'fix' };
  await writeDecisionRecord(world.location, 'qa-early', {
    ...admit(gates, early),
    reason: 'not judged: no',
  });
  const unreadable = ['{"allowed": tr', '{}'].map((text, n) =>
    world.write(`.sdd/runtime/spawn_admission/${n}.json`, text),
  );

  expect(await world.json(['admission', 'replay'])).toEqual({
    replayed: 4,
    changed: [],
    rule_changed: 0,
    not_judged: 1,
    unreadable,
  });
  expect((await world.ok(['admission', 'replay', '--policy', 'my draft.yaml'])).split('\n')).toEqual([
    'SESSION    ROLE  ADAPTER  MODEL  ENDPOINT  SANDBOX  WAS    NOW     RULE',
    'qa-codex   qa    codex    -      -         none     allow  refuse  -',
    'qa-gemini  qa    gemini   -      -         none     warn   refuse  -',
    'Of 4 recorded spawns, 2 would have another outcome, and 1 the same by another rule.',
    'Skipped 1 more, refused before admission.',
    '',
  ]);
  expect(() => readGates(world.location, world.path('typo.yaml'))).toThrow('missing or empty');
});

describe('init', () => {
  test('writes valid starters for what it finds, with names and never values', async () => {
    const world = new World({ 'bin/codex': '#!/bin/sh\n' });
    chmodSync(world.path('bin/codex'), 0o755);
    const stdout = await world.ok(['init'], { env: { PATH: world.path('bin'), OPENROUTER_API_KEY: 'hunter2' } });
    expect(stdout).toContain('Agents found: codex\nKeys found: OPENROUTER_API_KEY\n');
    expect(readGates(world.location).gates.project).toMatchObject({
      mode: 'warn',
      rules: [allow('approved-agents', ['codex'])],
    });
    expect(world.read(CREDENTIALS)).toContain('- OPENROUTER_API_KEY\n');
    expect(stdout + world.read(CREDENTIALS)).not.toContain('hunter2');
    expect(validatePolicyFiles(world.location)).toMatchObject(Array(3).fill({ error: null, warnings: [] }));
    expect(stdout).toMatch(/^Sandbox: bwrap does not work here$.* wrap codex\n$/ms);
    expect(world.read(PROFILE)).toContain('backend: none');
  });

  test('confines the next launch, consents to its own variables only, and names the rest, as `doctor` does', async () => {
    const secrets = {
      ANTHROPIC_CUSTOM_HEADERS: 'hunter2',
      OPENCODE_CONFIG_CONTENT: 'hunter2',
      PIP_INDEX_URL: 'https://a:hunter2@h',
    };
    const kept = { GOPROXY: 'https://go.example', JAVA_HOME: '/opt/java' };
    const env = { ...secrets, ...kept, ANTHROPIC_API_KEY: 'hunter2', OPENAI_API_KEY: 'hunter2', SHLVL: '1' };
    const world = new World({}, { env: { ...env, GOOGLE_CLOUD_PROJECT: 'mine' } });
    standIn(world, 'claude');
    const outputs = [await world.cli(['init']), await world.cli(['doctor'])].map(
      ({ stdout, stderr }) => stdout + stderr,
    );
    for (const output of outputs) expect(output).toContain(`agents do not get ${Object.keys(secrets).join(', ')};`);
    for (const output of outputs) expect(output).toContain('login needs GOOGLE_CLOUD_PROJECT_ID');
    expect(await world.json(['trust', '--list'])).toMatchObject([{ kind: 'variable', value: 'GOPROXY' }]);

    const seen = await world.ok(['run', '--', 'claude']);
    expect(seen.split('\n')).toEqual(expect.arrayContaining(Object.entries(kept).map((entry) => entry.join('='))));
    expect([seen, ...outputs, world.read(PROFILE)].join()).not.toContain('hunter2');
    const [{ session_id: id }] = await world.json(['ps', '--all']);
    expect(await world.ok(['inspect', id])).toMatch(/sandbox +bwrap/);
    expect(seen).toMatch(/^ANTHROPIC_AUTH_TOKEN=bsp_/m);

    world.write(PROFILE, { passthrough: ['OPENCODE_CONFIG_CONTENT'] });
    expect(await world.json(['init'])).toMatchObject({ items: [] });
    expect((await world.cli(['run', '--', 'claude'])).stderr).toContain(
      'not consented to: variable OPENCODE_CONFIG_CONTENT',
    );
  });

  test("gives a known agent its own providers' keys only", async () => {
    const world = new World({}, { env: { ANTHROPIC_API_KEY: 'a', OPENAI_API_KEY: 'o', GH_TOKEN: 'g' } });
    writeStarters(world.location, 'none');
    world.write(PROFILE, { broker: false });
    standIn(world, 'claude', 'echo $ANTHROPIC_API_KEY $OPENAI_API_KEY $GH_TOKEN');
    expect(await world.ok(['run', '--', 'claude'])).toBe('a g\n');
  });

  test('neither overwrites a policy nor puts one before it in the chain', () => {
    const world = new World({ 'bernstein.yaml': 'goal: x\n', 'credential_policy.yaml': 'enabled: true\n' });
    expect(writeStarters(world.location, 'auto', []).files.map(({ written }) => written)).toEqual([false, false, true]);
    expect([world.read('bernstein.yaml'), world.exists(CREDENTIALS)]).toEqual(['goal: x\n', false]);
  });
});

describe('validate', () => {
  test('passes the sample project', async () => {
    expect(await new World().json(['validate', '-w', fixture('projects/payments')])).toMatchObject({
      valid: true,
      files: ['project', 'credentials', 'acl'].map((kind) => ({ kind, error: null, warnings: [] })),
    });
  });

  test("prints no file's content when the YAML parser's own debugging variables are set", async () => {
    const world = new World(
      {},
      { settings: 'store: postgres://u:hunter2@h/d', env: { LOG_STREAM: '1', LOG_TOKENS: '1' } },
    );
    expect(await world.ok(['validate'])).not.toContain('hunter2');
  });

  test('reports every broken file, and exits 1', async () => {
    const files = { 'bernstein.yaml': 'Admission: {}', [CREDENTIALS]: 'enabled: 2', '.bernstein/acl.yaml': 'role: {}' };
    const { code, stdout, stderr } = await new World(files).cli(['validate']);
    expect(code).toBe(1);
    expect(stdout.match(/ invalid /g)).toHaveLength(3);
    expect(stderr.match(/^error: .*\n {2}at .*:1:1\n {2}hint: /gm)).toHaveLength(3);
  });

  test('warns of whatever cannot take effect', () => {
    const world = new World(
      {
        'bernstein.yaml': `admission:
  rules:
    - {id: wide, effect: allow, adapters: ["*"]}
    - {id: narrow, effect: allow, adapters: [claude]}
    - {id: typo, effect: deny, adapters: [Codex]}`,
        [CREDENTIALS]: `known_keys: [R2_TOKEN, GH_TOKEN]
agents:
  "qa-*": [R2_TOKEN]
  "qa-0*": []
roles:
  "*": []
  qa: [GH_TOKEN]
passthrough: ["AZURE_STORAGE_*", "GH_*"]`,
        'credential_policy.yaml': 'enabled: true',
        '.bernstein/acl.yml': 'entries: []',
        '.bernstein/acl.yaml':
          'entries: [{principal: role:qa, resource: /fleet/project/pay, allow: [read], deny: [read]}]',
      },
      { settings: 'admission: {}' },
    );
    const warnings = validatePolicyFiles(world.location).flatMap((file) => file.warnings);
    expect(warnings.map(({ at, message }) => `${at} ${message}`)).toEqual(
      [
        /bernstein.yaml:4:7 rule `narrow` is shadowed/,
        /bernstein.yaml:5:7 rule `typo` .*did you mean `codex`/,
        /:3:3 .*`R2_TOKEN`, which the storage-key scrub will remove/,
        /:4:3 .*shadowed by `qa-\*`/,
        /:6:3 `roles.\*` can never match/,
        /:7:3 `roles.qa` is shadowed/,
        /:8:15 .*scrub will remove/,
        /:8:34 .*`GH_TOKEN`.*needs a grant/,
        /pay\/credential_policy.yaml this file is not used/,
        /acl.yaml:1:11 .*shadowed by a deny/,
        /acl.yml this file is not read/,
        /supervisor.yaml:1:1 there is no allow rule/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });
});

test("validate takes a running sandbox's placeholders for absent files", async () => {
  const world = new World();
  for (const name of ['bernstein.yaml', 'bernstein.yml', 'credential_policy.yaml', '.bernstein/acl.yml'])
    mkdirSync(world.path(name), 0o1755);
  expect(await world.cli(['validate'])).toMatchObject({
    code: 0,
    stderr: '',
    stdout: expect.not.stringContaining(world.project),
  });
});
