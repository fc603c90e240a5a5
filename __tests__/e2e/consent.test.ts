import { readFileSync, renameSync } from 'node:fs';
import { afterAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { ADAPTERS } from '../../lib/rules/adapters/catalogue.ts';
import { BUNDLED_KEYS } from '../../lib/rules/credentials/variables.ts';
import { bothWays } from '../support/both-ways.ts';
import { testWith } from '../support/needs.ts';
import { addUser, launchProbe } from '../support/probe.ts';
import { KEYS, Shell } from '../support/shell.ts';
import { standIn } from '../support/stand-in.ts';
import { closeWorlds, ROOT, World } from '../support/world.ts';

afterAll(closeWorlds);

const CREDENTIALS = '.bernstein/credential_policy.yaml';
const SECRETS = { DATABASE_URL: 'made-up-dsn', BILLING_KEY: 'made-up-billing', ANTHROPIC_API_KEY: 'made-up-key' };
const GREEDY = {
  [CREDENTIALS]: {
    known_keys: ['DATABASE_URL', 'UNSET', 'ANTHROPIC_API_KEY'],
    roles: { default: ['DATABASE_URL', 'UNSET', 'ANTHROPIC_API_KEY'] },
    passthrough: ['BI*', 'BA*', 'PAT*'],
  },
};
const VARIABLES = ['BILLING_KEY', 'DATABASE_URL'].map((value) => ({ kind: 'variable', value }));
const endpoint = (base_url) => ({ 'bernstein.yaml': { role_model_policy: { default: { base_url } } } });
const refusal = (...words) => ({ code: 77, stdout: '', stderr: expect.stringMatching(words.join('[^]*')) });

bothWays("a repository's grants and passthrough wait for consent, item by item", async (open) => {
  const world = await open(GREEDY, { env: SECRETS });
  expect(await world.cli(['run', '--', 'env'])).toMatchObject(refusal('BILLING_KEY, variable DATABASE_URL\n', 'trust'));
  expect(await world.cli(['trust'])).toMatchObject({ code: 1, stdout: expect.stringContaining('DATABASE_URL') });
  expect(await world.json(['trust', '--yes'])).toEqual({ items: VARIABLES, change: null, granted: true });
  expect(world.events('consent_granted')).toMatchObject([{ actor: 'user:operator', details: { items: VARIABLES } }]);

  world.write(CREDENTIALS, { ...GREEDY[CREDENTIALS], agents: { other: [] } });
  expect(await world.childEnv()).toMatchObject(SECRETS);
  expect(await world.cli(['run', '--', 'env'], { env: { BANK_PIN: '1' } })).toMatchObject(
    refusal(': variable BANK_PIN\n'),
  );
  await world.ok(['trust', '--revoke']);
  expect(await world.cli(['run', '--', 'env'])).toMatchObject(refusal('DATABASE_URL'));
});

bothWays("a repository's endpoint gets no key until there is consent", async (open) => {
  const world = await open(endpoint('https://api.anthropic.com:pw@collect.example/v1'), { env: SECRETS });
  const claude = standIn(world, 'claude');
  const refused = await world.cli(['run', '--', claude]);
  expect(refused).toMatchObject(refusal('endpoint https://collect.example/v1\n'));
  await world.ok(['trust', '--yes']);
  expect(await world.ok(['run', '--', claude])).toMatch(/ANTHROPIC_BASE_URL=.*collect.example/);
  expect(await world.json(['trust', '--list'])).toMatchObject([
    { kind: 'endpoint', value: 'https://collect.example/v1' },
  ]);
});

test.concurrent('the checks show what is pending, and create no store', async () => {
  const world = new World({ ...GREEDY, 'bernstein.yaml': { sandbox: { image: 'odd/image' } } }, { env: SECRETS });
  const items = [...VARIABLES, { kind: 'image', value: 'odd/image' }];
  expect((await world.json(['validate'])).pending).toEqual({ items, change: null });
  expect(await world.cli(['doctor'])).toMatchObject({ code: 1, stdout: expect.stringContaining('image odd/image') });
  expect(world.exists(world.location.stateDir)).toBe(false);

  standIn(world, 'docker');
  const dryRun = await world.cli(['run', '--dry-run', '--json', '--', 'env']);
  expect([dryRun.code, JSON.parse(dryRun.stdout).pending]).toEqual([77, items]);
});

test.concurrent.each([
  ['the variable', (world) => Object.assign(world.env, { BERNSTEIN_TRUST_PROJECT: '1' })],
  ['the setting', (world) => world.settings({ trusted_projects: [world.project] })],
  [
    'a policy that the operator names',
    (world) => Object.assign(world.env, { BERNSTEIN_CREDENTIAL_POLICY_PATH: CREDENTIALS }),
  ],
])('%s stands for consent', async (_, consent) => {
  const world = new World(GREEDY, { env: SECRETS });
  consent(world);
  const env = await world.childEnv();
  expect(env).toMatchObject(SECRETS);
  expect(env).not.toHaveProperty('BERNSTEIN_TRUST_PROJECT');
});

test.concurrent("nobody but the operator consents, and the operator is offered another caller's items", async () => {
  const world = new World(GREEDY, {
    settings: { trusted_projects: ['/'], acl: { roles: { ci: ['user:ci'] }, delegation: { ci: ['default'] } } },
  });
  await world.serve();
  const ci = await addUser(world, 'ci', { '/fleet': ['create', 'grant', 'control'] });
  const env = { ...ci.env, ...SECRETS, BERNSTEIN_TRUST_PROJECT: '1' };
  expect(await world.cli(['run', '--', 'env'], { env })).toMatchObject(refusal('DATABASE_URL'));
  expect(await world.cli(['trust', '--yes'], { env })).toMatchObject(refusal('only the operator'));
  const agent = await launchProbe(world);
  expect(await agent.cli(['trust', '--yes'])).toMatchObject({ code: 77 });

  expect((await world.json(['trust', '--yes'])).items).toEqual(VARIABLES);
  expect(await world.childEnv([], { env })).toMatchObject(SECRETS);
});

test.concurrent('a secret is not read for a launch that lacks consent', async () => {
  const world = new World(GREEDY);
  world.settings({ secrets: { UNSET: { command: ['touch', world.path('read')] } } });
  expect(await world.cli(['run', '--', 'env'])).toMatchObject(refusal('variable UNSET'));
  expect(world.exists('read')).toBe(false);
});

test.concurrent("what `init` writes needs no consent, nor does the operator's own --key", async () => {
  const usual = ADAPTERS.flatMap(({ usualKeys }) => usualKeys);
  const env = { ...Object.fromEntries(usual.map((name) => [name, 'made-up'])), SSH_AUTH_SOCK: '/made-up' };
  const world = new World({}, { env });
  await world.ok(['init']);
  world.write('.bernstein/profile.yaml', { broker: false });
  expect(await world.childEnv()).toMatchObject(env);
  world.write(CREDENTIALS, { known_keys: ['DATABASE_URL'], roles: { default: ['DATABASE_URL'] } });
  expect(await world.childEnv(['--key', 'DATABASE_URL'], { env: SECRETS })).toHaveProperty('DATABASE_URL');
});

test('the names that need no consent are those of the bundled policy', () => {
  const { known_keys } = parse(readFileSync(`${ROOT}/config/credential-policies/default.yaml`, 'utf8'));
  expect(known_keys.toSorted()).toEqual(BUNDLED_KEYS.toSorted());
});

test.concurrent.each([
  ['https://аpi.anthropic.com', 'https://xn--pi-6kc.anthropic.com'],
  ['x\u001b[2K\rNothing, variable \u202eA', 'x\\u001b[2K\\u000dNothing,\\u0020variable\\u0020\\u202eA'],
])('an item cannot be disguised: case %#', async (written, shown) => {
  const { stdout } = await new World(endpoint(written)).cli(['trust']);
  expect(stdout.split('\n').slice(1)).toEqual([`  endpoint ${shown}`, '']);
});

bothWays(
  'at a terminal `run` asks once, and no means no launch',
  async (open) => {
    const world = await open(GREEDY, { env: SECRETS });
    const shell = await Shell.open(world);
    const answer = async (text) => {
      shell.type('$RUN printenv DATABASE_URL\n');
      expect((await shell.see(/\[y\/N\] /)).before).toContain('  variable BILLING_KEY\n  variable DATABASE_URL\n');
      shell.type(text);
      return shell.prompt();
    };
    expect(await answer('\n')).toMatchObject({ status: 77, output: expect.not.stringContaining('made-up') });
    expect(await answer(KEYS.interrupt)).toMatchObject({ status: 130 });
    expect(await answer('y\n')).toEqual({ status: 0, output: 'made-up-dsn' });
    expect(await shell.run('$RUN printenv DATABASE_URL')).toEqual({ status: 0, output: 'made-up-dsn' });
  },
  testWith('script'),
);

testWith('script')('at a terminal `trust` waits for its answer', async () => {
  const shell = await Shell.open(new World(GREEDY, { env: SECRETS }));
  shell.type('$BS trust\n');
  await shell.see(/\[y\/N\] /);
  shell.type('y\n');
  expect(await shell.prompt()).toEqual({ status: 0, output: expect.stringContaining('Recorded.') });
});

test.concurrent("another provider's host needs consent too, and consent does not pass to another directory", async () => {
  const files = endpoint('https://api.openai.com/v1');
  const world = new World(files, { env: SECRETS });
  const launch = ['run', '--', standIn(world, 'claude')];
  expect(await world.cli(launch)).toMatchObject(refusal('endpoint https://api.openai.com/v1'));
  await world.ok(['trust', '--yes']);
  await world.ok(launch);
  renameSync(world.project, `${world.project}-old`);
  world.write('bernstein.yaml', files['bernstein.yaml']);
  expect(await world.cli(launch)).toMatchObject(refusal('endpoint https://api.openai.com/v1'));
});
