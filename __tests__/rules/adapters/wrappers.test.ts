import { describe, expect, test } from '@jest/globals';
import { RefusedError, UsageError } from '../../../lib/common/errors.ts';
import { attachTaskTools } from '../../../lib/rules/adapters/attach.ts';
import { describeCommand } from '../../../lib/rules/adapters/describe.ts';

const read = (command, { env = {}, flags = {}, project = {} } = {}) =>
  describeCommand({ argv: Array.isArray(command) ? command : command.split(' '), env, flags, project });
const sh = (script, ...parameters) => ['sh', '-c', script, ...parameters];
const others = (command, options) => read(command, options).otherModels.map(({ value }) => value);
const lines = (text) => text.trim().split(/\s*\n\s*/);

describe('a wrapper', () => {
  test.each(
    lines(`
      timeout -k 5 --signal=INT 60 claude
      nice -n 5 nohup stdbuf -oL setsid -w claude
      nice -10 /usr/bin/time -f %e ionice -c3 chrt -b 0 taskset -c 0 claude
      flock -w 5 /tmp/lock caffeinate -i claude
      setarch x86_64 -R claude
      setarch -R proxychains4 -q claude
      sudo -Eu bot A=b claude
      npm exec -- claude
      npm --prefix . x --yes -- @anthropic-ai/claude-code@2
      npx mine@npm:@anthropic-ai/claude-code@2
      pnpm dlx @anthropic-ai/claude-code
      corepack pnpm -C . exec claude
      yarn claude
      yarn dlx -q @anthropic-ai/claude-code
      bunx --bun @anthropic-ai/claude-code
      deno run -A npm:@anthropic-ai/claude-code
      mise exec node@22 -- claude
      mise x -- claude
      asdf exec claude
      volta run --node 22 claude
      fnm exec --using=22 claude
      direnv exec . claude
      node --no-warnings /lib/node_modules/@anthropic-ai/claude-code/cli.js
      /lib/node_modules/@anthropic-ai/claude-code/bin/claude.exe
      /home/a/.local/share/claude/versions/2.1.358
    `),
  )('`%s` is claude, of which no flag can say otherwise', (command) => {
    expect(read(`${command} --model a`)).toMatchObject({ adapter: { value: 'claude' }, model: { value: 'a' } });
    expect(read(`${command} hi`, { flags: { model: 'a' } }).argv.join(' ')).toBe(`${command} --model=a hi`);
    expect(() => read(command, { flags: { adapter: 'codex' } })).toThrow('contradicts');
    expect(() => read(`${command} --model a`, { flags: { model: 'b' } })).toThrow('contradicts');
  });

  test.each([
    ['uvx --from aider-chat aider', 'aider'],
    ['uv tool run aider-chat@latest', 'aider'],
    ['uv run --with aider-chat python3.12 -m aider', 'aider'],
    ['pipx run aider-chat[browser]==0.86', 'aider'],
    ['python -um aider.main', 'aider'],
    ['node /x/codex.js', 'codex'],
    ['node /x/node_modules/.pnpm/q/node_modules/@qwen-code/qwen-code/cli.js', 'qwen'],
    ['npx @ampcode/cli', 'amp'],
    ['doas -u bot gemini', 'gemini'],
    ['timeout 5 agent', 'cursor'],
    ['/home/ci/.cursor/bin/agent', 'cursor'],
  ])('`%s` is %s', (command, id) => expect(read(command).adapter.value).toBe(id));

  test.each([
    ...lines(`
      which claude
      command -v claude
      git log -- claude
      grep claude -r .
      npm install -g @openai/codex --force
      pipx install aider-chat --force
      pnpm add @openai/codex -D
      timeout --new-option 5 ls
      ./agent -p hi
      python -m agent
      consul agent -dev
      python run.py --cli codex --verbose
      pytest -k codex -x
      make codex
      mine --executor=codex tests/codex/
      find . -name claude -print
      node -e claude
      node /x/node_modules/@openai/codex/node_modules/other/cli.js
      tmux new -s claude
      bernstein-supervisor run -- claude -p hi
      node bin/bernstein-supervisor.js run -- codex
    `).map((command) => [command.split(' ')]),
    [sh('a; b')],
    [['python', 'mine.py', '--', 'fix the claude adapter']],
    [sh('claude --version && make')],
    [sh('echo "claude -p hi" # ; claude')],
    [sh('cat <<EOF\nclaude -p hi\nEOF\nls')],
    [sh('case $1 in claude) ls;; codex) ls;; esac')],
    [sh('for a in claude codex; do which $a; done')],
  ])('%j runs no agent', (argv) => {
    expect(read(argv)).toMatchObject({ adapter: { value: 'generic' }, usesModel: false, argv });
  });

  test.each([
    ['npm exec claude hi', 'npm exec claude -- --model=a hi'],
    ['npm exec claude -- -p', 'npm exec claude -- --model=a -p'],
  ])('`%s` gets its arguments after a `--`', (command, started) => {
    expect(read(command, { flags: { model: 'a' } }).argv.join(' ')).toBe(started);
  });

  test.each([
    [['timeout', '--new-option', '5', 'claude']],
    [['npm', 'exec', 'claude', '--model', 'a']],
    [['flock', 'lock', '-c', 'claude -p hi']],
    [['mise', 'exec', '-c', 'claude -p hi']],
    [sh('claude -p a; codex exec b')],
    [sh('export ANTHROPIC_BASE_URL=http://a; claude')],
    [sh('$('.repeat(40))],
    [sh('which claude;'.repeat(101))],
    [[...Array(40).fill('nice'), 'ls']],
  ])('%j cannot be judged', (argv) => expect(() => read(argv)).toThrow(UsageError));

  test('a script past the limit is refused unread', () => {
    expect(() => read(sh('a;'.repeat(200_000)))).toThrow('more than 256 KiB of script');
    const passing = (times) => [...sh(`tool ${'"$1" '.repeat(times)}`), 'sh', 'x'.repeat(300_000)];
    expect(() => read(passing(1))).not.toThrow();
    expect(() => read(passing(2))).toThrow('more than 256 KiB of script');
  });

  test.each([
    [['op', 'run', '--', 'claude', '--model', 'a']],
    [['mine', '--quiet', 'npx', '@anthropic-ai/claude-code', '--model', 'a']],
    [['su', 'bot', '-c', 'cd x; claude --model a']],
    [['mine', 'x86_64', 'claude', 'hi', '--model', 'a']],
    [['mine', 'claude hi --model a']],
    [['yarn', 'claude', '--', '--model', 'a']],
    [sh('echo `claude --model a`')],
  ])('%j is judged as its agent, and given no arguments', (argv) => {
    expect(read(argv)).toMatchObject({ adapter: { value: 'claude' }, model: { value: 'a' }, argv });
    expect(() => attachTaskTools(read(argv), 'http://hub')).toThrow('cannot tell where');
  });

  test.each([
    'mine claude',
    'mine a claude hi',
    'mine -R claude hi',
    'mine --quiet /opt/claude hi',
    'setarch s390 claude',
  ])('that is unknown hides no agent in `%s`, and no flag can lie about it', (command) => {
    expect(read(command)).toMatchObject({ adapter: { value: 'claude' }, usesModel: true });
    expect(() => read(command, { flags: { adapter: 'generic' } })).toThrow('contradicts');
    expect(() => read(`${command} --model a`, { flags: { model: 'b' } })).toThrow('contradicts');
    expect(() => read(command.replace('claude', 'codex'))).toThrow('--no-daemon');
  });

  test('that is unknown is not trusted to hand a variable on', () => {
    expect(() => read('mine -- claude', { flags: { model: 'a' } })).toThrow('cannot tell which model');
    const described = read('mine -- claude', { env: { ANTHROPIC_MODEL: 'a' } });
    expect(described).toMatchObject({ model: { value: '' }, otherModels: [{ value: 'a' }] });
  });

  test("that may drop or replace the model's variable does not decide the model", () => {
    const env = { ANTHROPIC_MODEL: 'a' };
    expect(read('sudo claude', { env }).model.value).toBe('');
    expect(read(['bash', '-lc', 'claude'], { env }).argv).toEqual(['bash', '-lc', 'claude --model=a']);
  });
});

describe('a script', () => {
  test.each([
    [sh('claude --model a')],
    [['bash', '-euo', 'pipefail', '-lc', `exec "cla"ude --model='a' >out 2>&1`]],
    [sh('ANTHROPIC_MODEL=a $HOME/bin/claude')],
    [sh('cd x && git diff | timeout 5 claude --model a -p "review $BRANCH"')],
    [sh('if true; then (x=$(claude --model a -p -- "$1")); fi')],
    [sh('exec "$@"', 'sh', 'claude', '--model', 'a')],
    [sh('claude "$@"', 'sh', '--model', 'a')],
    [sh(`bash -c 'claude &>log --model a'`)],
  ])('%j runs claude with its model', (argv) => {
    expect(read(argv)).toMatchObject({ adapter: { value: 'claude' }, model: { value: 'a' }, argv });
  });

  test('is given arguments right after its agent', () => {
    const { argv } = read(sh('cd x && codex hi | tee log'), { flags: { model: "a'; b" } });
    expect(argv).toEqual(sh(`cd x && codex --no-daemon '--model=a'\\''; b' hi | tee log`));
  });

  test.each([
    'claude --model "$M"',
    'claude --model a $FLAGS',
    'claude --model a -p "$(cat prompt)"',
    'claude --model a --fallback-model "$M"',
    'claude --model a -n x$Y',
    'export ANTHROPIC_MODEL=b; claude',
  ])('`%s` has an unknown model', (script) => {
    expect(read(sh(script), { env: { ANTHROPIC_MODEL: 'a' } }).model.value).toBe('');
    expect(others(sh(script))).toEqual(script.includes('--model a') ? ['a'] : []);
    expect(() => read(sh(script), { flags: { model: 'c' } })).toThrow(UsageError);
  });
});

describe('the models', () => {
  test.each([
    ['claude --model a --fallback-model b,c,a --advisor d', ['b', 'c', 'd']],
    ['claude --agents {"x":{"model":"b"},"y":{"model":"inherit"}}', ['b']],
    ['claude --settings={"model":"b","env":{"ANTHROPIC_MODEL":"c"},"modelOverrides":{"a":"d"}}', ['b', 'c', 'd']],
    ['claude --settings file.json', []],
    ['env CLAUDE_CODE_SUBAGENT_MODEL=b claude', ['b']],
    ['codex -m a -c review_model="b" -c agents.default_subagent_model=c', ['b', 'c']],
    ['aider --weak b --editor-model=c --alias a:d --opus', ['b', 'c', 'd', 'opus']],
    ['env GOOSE_LEAD_MODEL=b goose run', ['b']],
    ['env GOOSE_SUBAGENT_MODEL=b goose run', ['b']],
    ['env ANTHROPIC_DEFAULT_MODEL=b claude', ['b']],
    ['env QWEN_MODEL=b qwen', ['b']],
    ['env COPILOT_PROVIDER_WIRE_MODEL=b COPILOT_PROVIDER_MODEL_ID=c copilot --model a', ['b', 'c']],
  ])('besides the main one of `%s` are %j', (command, models) => expect(others(command)).toEqual(models));

  test('that are judged from a variable reach the agent', () => {
    const env = { ANTHROPIC_DEFAULT_OPUS_MODEL: 'b' };
    expect(read('claude', { env })).toMatchObject({ otherModels: [{ value: 'b' }], variables: env });
    expect(read('codex', { env })).toMatchObject({ otherModels: [], variables: {} });
  });

  test('are not guessed from a table', () => {
    expect(() => read('codex -c agents={default_subagent_model="b"}')).toThrow('cannot read');
  });

  test.each(['copilot', 'cursor-agent', 'goose run'])('of `%s` are read and passed on', (command) => {
    expect(read(`${command} --model a`).model.value).toBe('a');
    const { argv, variables } = read(command, { flags: { model: 'a' } });
    expect(read(argv, { env: variables }).model.value).toBe('a');
  });

  test('and endpoints that an agent cannot be told are not claimed', () => {
    expect(() => read('amp', { flags: { model: 'a' } })).toThrow('cannot be passed on');
    expect(() => read('opencode', { flags: { endpoint: 'http://a' } })).toThrow('cannot be passed on');
    const described = read('amp', { project: { model: 'a', endpoint: 'http://a' } });
    expect(described).toMatchObject({ model: { value: '' }, endpoint: { value: '' } });
    expect(read('claude --settings={"env":{"ANTHROPIC_BASE_URL":"http://a"}}').endpoint.value).toBe('http://a');
  });

  test.each([
    ['claude', true],
    ['claude -p --version x', true],
    ['claude mcp serve', true],
    ['claude --version', false],
    ['timeout 5 codex --help', false],
    ['codex login', false],
  ])('matter to `%s`: %s', (command, matter) => expect(read(command).usesModel).toBe(matter));

  test('matter to a declared agent, whatever its arguments', () => {
    expect(read('./wrap --version', { flags: { adapter: 'claude' } }).usesModel).toBe(true);
  });
});

describe('the lease', () => {
  test.each([
    ['codex', 'codex --no-daemon'],
    ['setarch x86_64 codex hello', 'setarch x86_64 codex --no-daemon hello'],
    ['codex resume --last', 'codex --no-daemon resume --last'],
    ['codex --cd exec', 'codex --no-daemon --cd exec'],
    ['codex -i a.png exec', 'codex --no-daemon -i a.png exec'],
    ['codex -- --no-daemon', 'codex --no-daemon -- --no-daemon'],
    ['codex --no-daemon', 'codex --no-daemon'],
    ['claude --teammate-mode in-process', 'claude --teammate-mode in-process'],
    ['amp -mlow --executor local -x hi', 'amp -mlow --executor local -x hi'],
    ['copilot -p app', 'copilot -p app'],
    ['codex -m a exec hi', 'codex -m a exec hi'],
    ['mine -- codex --no-daemon', 'mine -- codex --no-daemon'],
    ['env -i claude', 'env -i claude --settings={"disableAgentView":true}'],
  ])('keeps `%s` as `%s`', (command, started) => expect(read(command).argv.join(' ')).toBe(started));

  test.each(
    lines(`
      codex --remote unix://
      codex exec --cloud hi
      codex -c a=b queue
      codex app-server daemon start
      claude --bg hi
      claude -w --tmux=classic
      claude --teammate-mode tmux
      claude attach 1
      opencode attach http://a
      opencode run --attach=http://a
      agent --output-format json persist
      cursor-agent -c hi
      copilot app
      amp -ox hi
      amp --orb-execute -x hi
      amp --executor runner:a -x hi
      amp runner dirs add .
      tmux new -d claude
    `),
  )('is not left by `%s`', (command) => expect(() => read(command)).toThrow(RefusedError));

  test('cannot be kept behind an unknown wrapper', () => {
    expect(() => read('mine -- codex')).toThrow('--no-daemon');
  });
});
