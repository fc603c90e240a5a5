import { describe, expect, test } from '@jest/globals';
import { RefusedError, UsageError } from '../../../lib/common/errors.ts';
import { ADAPTERS } from '../../../lib/rules/adapters/catalogue.ts';
import { describeCommand } from '../../../lib/rules/adapters/describe.ts';

const read = (command, { env = {}, flags = {}, project = {} } = {}) =>
  describeCommand({ argv: Array.isArray(command) ? command : command.split(' '), env, flags, project });

const NO_DAEMON = { CLAUDE_CODE_DISABLE_AGENT_VIEW: '1' };

describe('the adapter', () => {
  test.each([
    ['/opt/bin/claude -p hi', 'claude'],
    ['npx -y @anthropic-ai/claude-code@latest', 'claude'],
    ['npx --package @openai/codex -- codex exec', 'codex'],
    ['npx ./node_modules/.bin/gemini', 'gemini'],
    ['/usr/bin/env -i -u A B=c npx --yes opencode-ai@1.2.3 run', 'opencode'],
    ['env -C /tmp -- A=b cursor-agent', 'cursor'],
    ['env -u claude aider', 'aider'],
    ['npx @someone/claude', 'generic'],
    ['npx claude@npm:other', 'generic'],
    ['npx -p claude other', 'generic'],
    ['env', 'generic'],
    ['env -0', 'generic'],
    ['echo claude', 'generic'],
    ['constructor', 'generic'],
  ])('of `%s` is %s', (command, id) => {
    expect(read(command)).toMatchObject({ adapter: { value: id }, argv: command.split(' ') });
  });

  test('is found for every program and package of the catalogue', () => {
    for (const { id, programs, packages = [] } of ADAPTERS) {
      for (const command of [...programs, ...packages.map((name) => `npx ${name}`)])
        expect(read(command).adapter.value).toBe(id);
    }
  });

  test('is declared only for a program that is not recognised', () => {
    expect(read('./wrap', { flags: { adapter: 'codex' } }).usualKeys).toEqual(['OPENAI_API_KEY', 'CODEX_API_KEY']);
    expect(read('./wrap', { flags: { adapter: 'in-house' } }).adapter).toEqual({
      value: 'in-house',
      source: '--adapter',
    });
    expect(() => read('env codex', { flags: { adapter: 'claude' } })).toThrow(/contradicts the command/);
  });

  test.each([
    ['env -S claude'],
    ['env -iS claude'],
    ['env --split-string=secret;claude'],
    ['npx -c claude'],
    ['npx --call=secret;claude'],
  ])('cannot be read from `%s`', (command) => {
    expect(() => read(command)).toThrow(UsageError);
    expect(() => read(command)).not.toThrow(/secret/);
  });
});

describe('the model', () => {
  test.each([
    ['claude --model a --model=b', 'b'],
    ['claude -m a', ''],
    ['claude --append-system-prompt --model=a', ''],
    ['claude --model a -pn --model=b', 'a'],
    ['claude --append-system-prompt -- --model a', 'a'],
    ['claude -p -- --model a', ''],
    ['claude --resume --model a', 'a'],
    ['codex -ma', 'a'],
    ['codex -m=a', 'a'],
    ['codex -cmodel=a', 'a'],
    ['codex --config model="a" exec', 'a'],
    ['codex -m a exec -c model=b', 'a'],
    ['codex -m a exec --model b', 'b'],
    ['codex -pmine', ''],
    ['codex -c model_reasoning_effort=high', ''],
    ['gemini -ym a', 'a'],
    ['gemini -m a --m b', 'b'],
    ['qwen -m a', 'a'],
    ['opencode run -m anthropic/a', 'anthropic/a'],
    ['aider -m message --model a', 'a'],
    ['python --model a', ''],
  ])('of `%s` is `%s`', (command, model) => {
    expect(read(command).model.value).toBe(model);
  });

  test.each([['model="a\\u0062"'], ['model="a" # "b"'], ["model='''a'''"]])(
    'is not guessed from codex -c %s',
    (setting) => {
      expect(() => read(['codex', '-c', setting])).toThrow(/cannot read `model`/);
    },
  );

  test('comes from the flag, else the variable, else the project, and reaches the agent', () => {
    const [flags, env, project] = [{ model: 'flag' }, { ANTHROPIC_MODEL: 'variable' }, { model: 'project' }];
    expect(read('claude hi', { flags, env, project })).toMatchObject({
      model: { value: 'flag', source: '--model' },
      argv: ['claude', '--model=flag', 'hi'],
    });
    expect(read('claude hi', { env, project })).toMatchObject({
      model: { value: 'variable', source: 'ANTHROPIC_MODEL' },
      argv: ['claude', 'hi'],
      variables: env,
    });
    expect(read('npx claude -- hi', { project })).toMatchObject({
      model: { value: 'project', source: 'bernstein.yaml' },
      argv: ['npx', 'claude', '--model=project', '--', 'hi'],
    });
  });

  test("is not the project's when that chose it for another adapter", () => {
    expect(read('codex', { project: { adapter: 'claude', model: 'opus' } })).toMatchObject({
      model: { value: '' },
      argv: ['codex', '--no-daemon'],
    });
    expect(read('codex', { project: { model: 'gpt' } }).model.value).toBe('gpt');
  });

  test.each([
    ['env ANTHROPIC_MODEL=inner claude', 'inner'],
    ['env -u ANTHROPIC_MODEL claude', ''],
    ['env --unset=ANTHROPIC_MODEL claude', ''],
    ['env - claude', ''],
    ['env ANTHROPIC_MODEL=inner env -i claude', ''],
    ['env OTHER=1 claude', 'outer'],
  ])('is what the agent sees behind `%s`', (command, model) => {
    expect(read(command, { env: { ANTHROPIC_MODEL: 'outer' } }).model.value).toBe(model);
  });

  test('may be given twice only if it is the same', () => {
    expect(read('claude --model a', { flags: { model: 'a' } }).argv).toEqual(['claude', '--model', 'a']);
    for (const command of ['claude --model b', 'env ANTHROPIC_MODEL=b claude', 'codex -c model=b']) {
      expect(() => read(command, { flags: { model: 'a' } })).toThrow(/`--model a` contradicts .* `b`/);
    }
  });

  test('reaches a wrapper as a variable, never as an argument', () => {
    const wrapped = read('python -m wrap', { flags: { adapter: 'gemini', model: 'a' } });
    expect(wrapped).toMatchObject({ argv: ['python', '-m', 'wrap'], variables: { GEMINI_MODEL: 'a' } });
    expect(read('./wrap --model b', { flags: { adapter: 'gemini' } }).model.value).toBe('b');
  });
});

describe('the endpoint', () => {
  test.each([
    ['codex', ''],
    ['codex -c openai_base_url=http://a', 'http://a'],
    ['codex -c model_provider=p -c model_providers.p.base_url="http://p" -c openai_base_url=http://a', 'http://p'],
    ['qwen', 'http://variable'],
    ['qwen --openai-base-url http://a', 'http://a'],
    ['aider --openai-api-b=http://a', 'http://a'],
  ])('of `%s` is `%s`', (command, endpoint) => {
    expect(read(command, { env: { OPENAI_BASE_URL: 'http://variable' } }).endpoint.value).toBe(endpoint);
  });

  test('is passed on in the way that each agent takes it', () => {
    const flags = { endpoint: 'http://a' };
    expect(read('claude', { flags, env: { ANTHROPIC_BASE_URL: 'http://b' } }).variables).toEqual({
      ...NO_DAEMON,
      ANTHROPIC_BASE_URL: 'http://a',
    });
    expect(read('codex exec', { flags }).argv).toEqual(['codex', '-c', 'openai_base_url="http://a"', 'exec']);
    expect(read('codex -c model_provider=p', { flags }).argv).toContain('model_providers.p.base_url="http://a"');
  });

  test.each([
    ['env -i claude'],
    ['env ANTHROPIC_BASE_URL=http://b claude'],
    ['codex --oss'],
    ['codex -c model_provider=p -c model_providers.p={}'],
  ])('is not claimed for `%s`, which would not use it', (command) =>
    expect(() => read(command, { flags: { endpoint: 'http://a' } })).toThrow(UsageError),
  );

  test('has its password and query only in a variable of the child', () => {
    const endpoint = 'https://allowed.example:hunter2@real.example/v1?key=hunter2';
    for (const command of ['claude', 'qwen']) {
      const { variables, ...rest } = read(command, { flags: { endpoint } });
      expect(rest.endpoint.value).toBe('https://real.example/v1');
      expect(JSON.stringify(rest)).not.toContain('hunter2');
      expect(Object.values(variables).filter((value) => value.includes('hunter2'))).toEqual([endpoint]);
    }
  });

  test.each([
    ['codex', 'https://me:hunter2@host'],
    ['claude', 'https://me:12/hunter2@host'],
    ['claude', 'https://me:12#hunter2@host'],
    ['claude', 'https://allowed.example\\hunter2@host'],
    ['claude', 'me:hunter2@host'],
    ['qwen --openai-base-url=https://me:hunter2@other', 'https://me:hunter2@host'],
  ])('is refused for `%s` as %s, unquoted', (command, endpoint) => {
    expect(() => read(command, { flags: { endpoint } })).toThrow(UsageError);
    expect(() => read(command, { flags: { endpoint } })).not.toThrow(/hunter2/);
  });
});

test('a cloud mode that would be half passed on is refused', () => {
  expect(() => read('claude', { env: { CLAUDE_CODE_USE_BEDROCK: '1' } })).toThrow(RefusedError);
  expect(() => read('env CLAUDE_CODE_USE_VERTEX=true claude')).toThrow(/CLAUDE_CODE_USE_VERTEX/);
  expect(() => read('gemini', { env: { GOOGLE_GENAI_USE_VERTEXAI: 'true' } })).toThrow(RefusedError);
  for (const command of ['env CLAUDE_CODE_USE_BEDROCK=0 claude', 'env -u CLAUDE_CODE_USE_BEDROCK claude', 'codex']) {
    expect(read(command, { env: { CLAUDE_CODE_USE_BEDROCK: '1' } }).variables).not.toHaveProperty(
      'CLAUDE_CODE_USE_BEDROCK',
    );
  }
});

test('the directories that a command names go with it', () => {
  expect(read('claude --add-dir ../a,b').directories).toEqual(['../a,b']);
  expect(read('gemini --include-directories a,b').directories).toEqual(['a', 'b']);
  for (const start of ['qwen --add-dir', 'copilot --add-dir', 'copilot -C', 'agent --workspace', 'opencode run --dir'])
    expect(read(`${start} ../a`).directories).toEqual(['../a']);
});
