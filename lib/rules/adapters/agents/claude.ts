import { UsageError } from '../../../common/errors.ts';
import type { Observed } from '../../admission/types.ts';
import { anyOf, chosenByFlag, listOf, otherThan, valuesOf } from '../flags.ts';
import type { Adapter, Flag } from '../types.ts';

const VALUED = `-n --add-dir --agent --agents --allowed-tools --allowedTools --append-system-prompt
  --append-system-prompt-file --autocompact --betas --debug-file --disallowed-tools --disallowedTools --effort
  --environment --fallback-model --file --input-format --json-schema --max-budget-usd --max-turns --mcp-config --model
  --name --output-format --permission-mode --permission-prompt-tool --permission-prompts --plugin-dir --plugin-url
  --remote-control-session-name-prefix --session-id --setting-sources --settings --system-prompt --system-prompt-file
  --system-prompt-snapshot --tools --advisor --teammate-mode --sdk-url`;

const ELSEWHERE = `--bg --background --cloud --remote --environment --desktop --tmux agents attach daemon respawn
  ultrareview`;

export const claude: Adapter = {
  id: 'claude',
  programs: ['claude'],
  packages: ['@anthropic-ai/claude-code'],
  paths: /(^|\/)claude\/versions\/\d[^/]*$/,
  idle: [
    '-v',
    'auth',
    'doctor',
    'install',
    'update',
    'upgrade',
    'setup-token',
    'plugin',
    'plugins',
    'mcp add',
    'mcp add-json',
    'mcp get',
    'mcp list',
    'mcp remove',
  ],
  lease: {
    leavesBy: (args) => anyOf(...listOf(ELSEWHERE))(args) ?? otherThan('in-process', '--teammate-mode', args.flags),
    // Turns off its background daemon, to which `/background` would move a session.
    variables: { CLAUDE_CODE_DISABLE_AGENT_VIEW: '1' },
    args: (_, lacksVariables) => (lacksVariables ? ['--settings={"disableAgentView":true}'] : []),
  },
  usualKeys: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'],
  syntax: { valued: listOf(VALUED), greedy: true },
  model: { ...chosenByFlag('--model'), variable: 'ANTHROPIC_MODEL' },
  otherModels: {
    read: (flags) => [
      ...valuesOf(flags, '--fallback-model', '--advisor').flatMap(({ value, source }) =>
        value.split(',').map((model) => ({ value: model.trim(), source })),
      ),
      ...valuesOf(flags, '--agents', '--settings').flatMap(modelsInJson),
    ],
    variables: listOf(`ANTHROPIC_DEFAULT_FABLE_MODEL ANTHROPIC_DEFAULT_HAIKU_MODEL ANTHROPIC_DEFAULT_OPUS_MODEL
    ANTHROPIC_DEFAULT_SONNET_MODEL ANTHROPIC_DEFAULT_MODEL ANTHROPIC_SMALL_FAST_MODEL CLAUDE_CODE_SUBAGENT_MODEL`),
    inherit: 'inherit',
  },
  endpoint: { read: endpointInSettings, variable: 'ANTHROPIC_BASE_URL' },
  settings: listOf(`CLAUDE_CONFIG_DIR CLAUDE_CODE_MANAGED_SETTINGS_PATH CLAUDE_CODE_RESTRICTED CLAUDE_CODE_SAFE_MODE
    CLAUDE_CODE_SIMPLE CLAUDE_CODE_RESTRICT_PERSONAL_CONFIG CLAUDE_CODE_SHELL_PREFIX
    CLAUDE_CODE_SUBPROCESS_ENV_SCRUB CLAUDE_CODE_SCRIPT_CAPS CLAUDE_CODE_MCP_ALLOWLIST_ENV
    CLAUDE_CODE_MAX_TURNS CLAUDE_CODE_DISABLE_AGENT_VIEW CLAUDE_CODE_DISABLE_AUTO_MEMORY
    CLAUDE_CODE_DISABLE_BACKGROUND_TASKS CLAUDE_CODE_DISABLE_CRON CLAUDE_CODE_DISABLE_WEB_FETCH
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC CLAUDE_CODE_SKIP_PROMPT_HISTORY
    ENABLE_CLAUDEAI_MCP_SERVERS DISABLE_AUTOUPDATER DISABLE_UPDATES DISABLE_BUG_COMMAND
    DISABLE_FEEDBACK_COMMAND DISABLE_ERROR_REPORTING DISABLE_TELEMETRY
    MAX_THINKING_TOKENS CLAUDE_CODE_EFFORT_LEVEL CLAUDE_CODE_MAX_OUTPUT_TOKENS CLAUDE_CODE_MAX_RETRIES API_TIMEOUT_MS
    ANTHROPIC_BETAS CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS CLAUDE_CODE_DISABLE_1M_CONTEXT DISABLE_PROMPT_CACHING
    CLAUDE_AUTOCOMPACT_PCT_OVERRIDE CLAUDE_CODE_AUTO_COMPACT_WINDOW DISABLE_AUTO_COMPACT DISABLE_COST_WARNINGS
    BASH_DEFAULT_TIMEOUT_MS BASH_MAX_TIMEOUT_MS BASH_MAX_OUTPUT_LENGTH CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR
    MCP_TIMEOUT MCP_TOOL_TIMEOUT MAX_MCP_OUTPUT_TOKENS ENABLE_TOOL_SEARCH USE_BUILTIN_RIPGREP CLAUDE_CODE_SHELL
    CLAUDE_CODE_CERT_STORE CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD CLAUDE_CODE_DISABLE_TERMINAL_TITLE
    CLAUDE_CODE_DISABLE_ALTERNATE_SCREEN CLAUDE_CODE_NO_FLICKER CLAUDE_AX_SCREEN_READER
    CLAUDE_CODE_SSE_PORT CLAUDE_CODE_AUTO_CONNECT_IDE CLAUDE_CODE_IDE_SKIP_AUTO_INSTALL
    CLAUDE_CODE_ENTRYPOINT CLAUDE_AGENT_SDK_VERSION CLAUDE_AGENT_SDK_CLIENT_APP CLAUDE_CODE_QUESTION_PREVIEW_FORMAT
    CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING CLAUDE_CODE_SDK_READS_SESSION_STATE CLAUDE_CODE_SDK_READS_STARTUP_MARKS`),
  cloudModes: {
    CLAUDE_CODE_USE_BEDROCK: {
      key: 'AWS_BEARER_TOKEN_BEDROCK',
      urlVariable: 'ANTHROPIC_BEDROCK_BASE_URL',
      place: 'AWS_DEFAULT_REGION',
      scrubbedPlace: 'AWS_REGION',
      urlAt: (region) => `https://bedrock-runtime.${region}.amazonaws.com`,
    },
    CLAUDE_CODE_USE_FOUNDRY: {
      key: 'ANTHROPIC_FOUNDRY_API_KEY',
      urlVariable: 'ANTHROPIC_FOUNDRY_BASE_URL',
      place: 'ANTHROPIC_FOUNDRY_RESOURCE',
      urlAt: (resource) => `https://${resource}.services.ai.azure.com/anthropic`,
    },
    CLAUDE_CODE_USE_VERTEX: undefined,
    CLAUDE_CODE_USE_MANTLE: undefined,
    CLAUDE_CODE_USE_ANTHROPIC_AWS: undefined,
    CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD: undefined,
  },
  broker: {
    providers: ['anthropic'],
    attach: ({ urlOf, placeholder }) => ({
      variables: {
        ANTHROPIC_BASE_URL: urlOf('anthropic'),
        // With ANTHROPIC_API_KEY it would ask whether to use the key, and default to no.
        ANTHROPIC_AUTH_TOKEN: placeholder,
        // Keeps settings files from replacing the two above.
        CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: '1',
      },
    }),
  },
  // Both flags are variadic: without `=` they would swallow the prompt.
  mcpArgs: ({ name, url, tokenVariable }) => {
    const server = { type: 'http', url, alwaysLoad: true, headers: { Authorization: `Bearer \${${tokenVariable}}` } };
    return [`--mcp-config=${JSON.stringify({ mcpServers: { [name]: server } })}`, `--allowedTools=mcp__${name}`];
  },
  directoryFlags: ['--add-dir'],
};

/** Every `model`, `advisorModel`, `env.ANTHROPIC_MODEL` and their kind, and what `modelOverrides` puts in a model's place. */
function modelsInJson({ value: text, source }: Observed): Observed[] {
  const models: unknown[] = [];
  parseJson(text, (key, value) => {
    if (/model$/i.test(key)) models.push([value].flat());
    if (key === 'modelOverrides') models.push(Object.values(value ?? {}));
    return value;
  });
  return models.flat().flatMap((value) => (typeof value === 'string' ? { value, source } : []));
}

function endpointInSettings(flags: readonly Flag[]): Observed | undefined {
  const last = valuesOf(flags, '--settings').at(-1);
  const value = last && parseJson(last.value)?.env?.ANTHROPIC_BASE_URL;
  return last && typeof value === 'string' ? { value, source: last.source } : undefined;
}

/** What is not JSON is the name of a file. */
function parseJson(text: string, visit?: (key: string, value: unknown) => unknown) {
  try {
    return JSON.parse(text, visit) as { env?: Record<string, unknown> } | null;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw new UsageError("the JSON in claude's arguments is nested too deeply to read");
  }
}
