import { expect, test } from '@jest/globals';
import { attachBroker } from '../../../lib/rules/adapters/attach.ts';
import { describeCommand } from '../../../lib/rules/adapters/describe.ts';
import { modelHosts } from '../../../lib/rules/adapters/hosts.ts';

const read = (agent, env, upstreams) =>
  describeCommand({ argv: agent.split(' '), env, flags: {}, project: {}, upstreams });
const BEDROCK = { CLAUDE_CODE_USE_BEDROCK: '1', AWS_DEFAULT_REGION: 'eu-west-1' };

test.each([
  ['claude', BEDROCK, 'https://bedrock-runtime.eu-west-1.amazonaws.com'],
  ['claude', { ...BEDROCK, ANTHROPIC_BEDROCK_BASE_URL: 'http://a' }, 'http://a'],
  [
    'claude',
    { CLAUDE_CODE_USE_FOUNDRY: '1', ANTHROPIC_FOUNDRY_RESOURCE: 'r' },
    'https://r.services.ai.azure.com/anthropic',
  ],
  ['goose', { ANTHROPIC_HOST: 'http://a' }, 'http://a'],
  ['copilot', { COPILOT_PROVIDER_BASE_URL: 'http://a' }, 'http://a'],
  ['aider', { GEMINI_API_BASE: 'http://a' }, 'http://a'],
  ['aider', { AIDER_OPENAI_API_BASE: 'http://a' }, 'http://a'],
  ['amp', { AMP_URL: 'http://a' }, 'http://a'],
])('%s with %j is judged at %s, gets those variables, and is not brokered', (agent, env, url) => {
  const described = read(agent, { ...env, ANTHROPIC_BASE_URL: 'http://unused' });
  expect(described).toMatchObject({ endpoint: { value: url }, variables: env });
  expect(described.decisive).toEqual(expect.arrayContaining(Object.keys(env)));
  expect(() => read(agent, env, {})).toThrow('off the broker');
});

test.each([
  ['claude', { ...BEDROCK, AWS_REGION: 'us-east-2' }, 'another region'],
  ['claude', { ...BEDROCK, AWS_DEFAULT_REGION: 'a.example/' }, 'cannot tell where'],
  ['claude', { ...BEDROCK, CLAUDE_CODE_USE_VERTEX: '1' }, 'two endpoints'],
  ['claude', { CLAUDE_CODE_USE_MANTLE: '1' }, 'sign in to a cloud'],
  ['claude', { CLAUDE_CODE_USE_ANTHROPIC_AWS: '1' }, 'sign in to a cloud'],
  ['claude', { CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD: '1' }, 'sign in to a cloud'],
  ['aider', { GEMINI_API_BASE: 'http://a', OPENAI_API_BASE: 'http://b' }, 'two endpoints'],
])('%s with %j is refused', (agent, env, why) => expect(() => read(agent, env)).toThrow(why));

test.each([
  ['goose', { ANTHROPIC_HOST: 'B/anthropic', OPENAI_HOST: 'B/openai', GOOGLE_HOST: 'B/gemini', GOOGLE_API_KEY: 'T' }],
  ['aider', { GEMINI_API_BASE: 'B/gemini/v1beta', GEMINI_API_KEY: 'T' }],
])('%s is told of the broker in the variables that it reads', (agent, variables) => {
  const link = { urlOf: (provider) => `B/${provider}`, placeholder: 'T', routed: ['gemini'] };
  expect(attachBroker(read(agent, {}, {}), link).variables).toMatchObject(variables);
});

test.each([
  'qwen --auth-type qwen-oauth',
  'env CODEX_ACCESS_TOKEN=a codex',
  'env AIDER_OPENAI_API_KEY=a aider',
  'env OPENCODE_API_KEY=a opencode',
])('`%s` would sign in past the broker', (command) => expect(() => read(command, {}, {})).toThrow('off the broker'));

test('qwen may be told to sign in as the broker needs', () => {
  expect(read('qwen --auth-type openai', {}, {}).endpoint.value).toBe('https://api.openai.com/v1');
});

test("amp may reach the hosts of its login and its threads' socket", () => {
  expect(modelHosts('amp', [])).toEqual(['ampcode.com', 'auth.ampcode.com', 'production.ampworkers.com']);
});
