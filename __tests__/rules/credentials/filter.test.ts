import { expect, test } from '@jest/globals';
import { buildFilteredEnv } from '../../../lib/library/credentials.ts';
import { AgentNotScopedError, UnknownCredentialKeyError } from '../../../lib/rules/credentials/errors.ts';
import {
  filterEnvironment,
  grantKeys,
  whyOrdinary,
  withheldByProjects,
} from '../../../lib/rules/credentials/filter.ts';
import { DISABLED_POLICY } from '../../../lib/rules/credentials/scope.ts';
import { valuesOf } from '../../../lib/rules/credentials/scrub.ts';
import { isHarmlessOption } from '../../../lib/rules/credentials/toolchains.ts';
import { backend, envOf, policyWith } from './policy.ts';

const ordinaryVariables = (policy, env) => valuesOf(filterEnvironment([{ policy }], env));
const usualKeys = ['CODEX_API_KEY'];
const SUPERVISORS = [
  ...['BERNSTEIN_SUPERVISOR_URL', 'BERNSTEIN_SUPERVISOR_TOKEN', 'BERNSTEIN_LEASE_TOKEN', 'BERNSTEIN_LAUNCH_TOKEN'],
  ...['BERNSTEIN_AUDIT_KEY_PATH', 'NOTIFY_SOCKET', 'CREDENTIALS_DIRECTORY'],
];

test.each([
  [undefined, ['ANTHROPIC_API_KEY', 'GH_TOKEN']],
  [['GH_TOKEN', 'GH_TOKEN', 'OPENAI_API_KEY'], ['GH_TOKEN']],
  [[], []],
])('a request for %j is granted %j', (requested, keys) => {
  expect(grantKeys([{ policy: policyWith() }], backend, { requested, usualKeys })).toEqual({
    rule: 'roles.backend',
    keys,
  });
});

test('an uncovered agent is refused even when it asks for nothing', () => {
  expect(() => grantKeys([{ policy: policyWith() }], { agentId: 'x', role: 'qa' }, { usualKeys })).toThrow(
    AgentNotScopedError,
  );
});

test("with scoping off an agent gets its adapter's usual keys and those requested, which are still spell-checked", () => {
  const off = policyWith({ enabled: false });
  const granted = grantKeys([{ policy: off }], backend, { requested: ['OPENAI_API_KEY'], usualKeys });
  expect(granted).toEqual({ rule: null, keys: ['CODEX_API_KEY', 'OPENAI_API_KEY'] });
  expect(() => grantKeys([{ policy: off }], backend, { requested: ['GH_TOKNE'], usualKeys })).toThrow(
    UnknownCredentialKeyError,
  );
});

test('base variables arrive unchanged, and nothing else does', () => {
  const base = { ...envOf('PATH', 'LC_ALL', 'HTTPS_PROXY', 'no_proxy', 'NODE_EXTRA_CA_CERTS'), TZ: '', EDITOR: 'é=\n' };
  const others = envOf('DATABASE_URL', 'NODE_OPTIONS', 'LD_PRELOAD', 'PATH_TOKEN', 'XLC_ALL', 'path', '__proto__');
  expect(ordinaryVariables(DISABLED_POLICY, { ...base, ...others, HOME: undefined })).toStrictEqual(base);
});

test('passthrough adds the names that it matches whole', () => {
  const policy = policyWith({ passthrough: ['MY_*', 'ACME', 'GO?'] });
  const env = envOf('MY_', 'MY_FLAG', 'ACME', 'GOX', 'ACME_2', 'GOPHER', 'DUMMY_FLAG');
  expect(Object.keys(ordinaryVariables(policy, env))).toEqual(['MY_', 'MY_FLAG', 'ACME', 'GOX']);
});

test('no list lets through a known key, or a secret of Bernstein or of the supervisor', () => {
  const policy = policyWith({ knownKeys: ['SSH_AUTH_SOCK', 'GH_TOKEN'], passthrough: ['B*', 'C*', 'G*', 'N*'] });
  const env = envOf('SSH_AUTH_SOCK', 'GH_TOKEN', 'BERNSTEIN_AUTH_TOKEN', 'BERNSTEIN_HOOK_SECRET', ...SUPERVISORS);
  expect(ordinaryVariables(policy, { ...env, GH_HOST: 'x' })).toEqual({ GH_HOST: 'x' });
});

test("a rule can grant Bernstein's token, and nothing of the supervisor's", () => {
  const names = ['BERNSTEIN_AUTH_TOKEN', ...SUPERVISORS];
  const policy = policyWith({ knownKeys: names, roles: { backend: names } });
  expect(grantKeys([{ policy: policy }], backend, { usualKeys }).keys).toEqual(['BERNSTEIN_AUTH_TOKEN']);
});

test.each([
  ['LC_ALL', true, 'base variable'],
  ['MY_FLAG', true, 'passthrough MY_*'],
  ['GH_TOKEN', false, 'a credential that was not granted'],
  ['NOTIFY_SOCKET', false, "the supervisor's own"],
  ['DATABASE_URL', false, 'on no list'],
])('%s has a reason', (name, kept, reason) => {
  expect(whyOrdinary({ policy: policyWith({ passthrough: ['MY_*'] }) }, name)).toEqual({ name, kept, reason });
});

test('the filtered environment has the ordinary variables and the keys both requested and granted', () => {
  const env = envOf('PATH', 'DATABASE_URL', 'ANTHROPIC_API_KEY', 'OPENAI_API_KEY', 'GH_TOKEN');
  const filtered = buildFilteredEnv(policyWith(), { env, extraKeys: ['GH_TOKEN', 'OPENAI_API_KEY'], ...backend });
  expect(filtered).toEqual(envOf('PATH', 'GH_TOKEN'));
});

test("a proxy's login stays in the filtered environment only by a grant", () => {
  const env = { HTTPS_PROXY: 'http://ada:made@up@proxy.test:3128', all_proxy: 'ada:made-up@proxy.test' };
  const bare = { HTTPS_PROXY: 'http://proxy.test:3128', all_proxy: 'proxy.test' };
  for (const policy of [policyWith(), DISABLED_POLICY])
    expect(buildFilteredEnv(policy, { env, ...backend })).toEqual(bare);
  const granting = policyWith({ knownKeys: ['HTTPS_PROXY'], roles: { backend: ['HTTPS_PROXY'] } });
  expect(buildFilteredEnv(granting, { env, extraKeys: ['HTTPS_PROXY'], ...backend })).toEqual({
    ...bare,
    HTTPS_PROXY: env.HTTPS_PROXY,
  });
});

test.each([
  ['a rule grants it', policyWith({ knownKeys: ['AWS_ACCESS_KEY_ID'], roles: { backend: ['AWS_ACCESS_KEY_ID'] } })],
  ['passthrough names it', policyWith({ knownKeys: [], roles: { backend: [] }, passthrough: ['AWS_*'] })],
  ['scoping is off', DISABLED_POLICY],
])('a storage key is scrubbed when %s', (_, policy) => {
  const env = envOf('PATH', 'AWS_ACCESS_KEY_ID');
  expect(buildFilteredEnv(policy, { env, extraKeys: ['AWS_ACCESS_KEY_ID'], ...backend })).toEqual(envOf('PATH'));
});

test("agents' and toolchains' settings pass, and none that may hold a secret", () => {
  const passed = envOf(
    ...['JAVA_HOME', 'GOPATH', 'CARGO_HOME', 'PNPM_HOME', 'MAX_THINKING_TOKENS', 'CLAUDE_CODE_SSE_PORT', 'DISPLAY'],
    ...['GOOGLE_CLOUD_PROJECT_ID', 'GOOSE_MODE', 'BERNSTEIN_SERVER_URL', 'BERNSTEIN_RUN_ID'],
  );
  const rest = envOf(
    ...['ANTHROPIC_CUSTOM_HEADERS', 'OPENCODE_CONFIG_CONTENT', 'CARGO_REGISTRY_TOKEN', 'GOPROXY', 'PIP_INDEX_URL'],
    ...['GEMINI_CLI_IDE_AUTH_TOKEN', 'GEMINI_TELEMETRY_OTLP_HEADERS', 'JAVA_TOOL_OPTIONS', 'CLAUDE_CODE_EXTRA_BODY'],
  );
  expect(ordinaryVariables(policyWith(), { ...passed, ...rest })).toEqual(passed);
});

test.each([
  ['GOPROXY', 'https://go.example,direct', true],
  ['NODE_OPTIONS', '--max-old-space-size=4096', true],
  ['GOPROXY', 'https://me:hunter2@go.example', false],
  ['PIP_INDEX_URL', 'https://dl.example/a1B2c3D4e5F6g7H8/simple', false],
  ['MAVEN_OPTS', '-Dhttp.proxyPassword=x', false],
  ['CARGO_REGISTRY_TOKEN', 'x', false],
])('%s=%s is harmless: %s', (name, value, harmless) => expect(isHarmlessOption(name, value)).toBe(harmless));

test("`own_keys_only` spares a known agent the other agents' keys, and nothing else", () => {
  const names = ['ANTHROPIC_API_KEY', 'CODEX_API_KEY', 'DATABASE_URL', 'DEEPSEEK_API_KEY', 'GH_TOKEN'];
  const keys = (ownKeysOnly, wish) =>
    grantKeys([{ policy: policyWith({ knownKeys: names, roles: { backend: names }, ownKeysOnly }) }], backend, wish)
      .keys;
  expect(keys(true, { usualKeys })).toEqual(names.slice(1));
  expect(keys(true, { usualKeys, requested: [names[0]] })).toEqual([names[0]]);
  expect(keys(true, { usualKeys: [] })).toEqual(names);
  expect(keys(false, { usualKeys })).toEqual(names);
});

test("a project cannot withhold a safeguard, nor a proxy in silence; the operator's policy can", () => {
  const safeguards = envOf('GEMINI_SANDBOX', 'OPENCODE_PERMISSION', 'DO_NOT_TRACK');
  const env = { ...safeguards, ...envOf('HTTPS_PROXY', 'SSL_CERT_FILE', 'GH_TOKEN') };
  const policy = policyWith({ knownKeys: [...Object.keys(env), 'NO_PROXY'], roles: { backend: ['GEMINI_SANDBOX'] } });
  const [project, operator] = ['project', 'operator'].map((by) => [{ policy, by, source: 'FILE' }]);
  expect(valuesOf(filterEnvironment(project, env))).toEqual(safeguards);
  expect(grantKeys(project, backend, { usualKeys }).keys).toEqual([]);
  expect(withheldByProjects(project, env, ['SSL_CERT_FILE'])).toEqual([
    '`known_keys` in FILE keeps your HTTPS_PROXY from this agent',
  ]);
  expect(valuesOf(filterEnvironment(operator, env))).toEqual({});
  expect(grantKeys(operator, backend, { usualKeys }).keys).toEqual(['GEMINI_SANDBOX']);
  expect(withheldByProjects(operator, env, [])).toEqual([]);
});
