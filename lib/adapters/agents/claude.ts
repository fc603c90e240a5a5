import { join } from 'node:path';
import { chosenByFlag } from '../flags.ts';
import type { Adapter } from '../types.ts';

const VALUED = `-n --add-dir --agent --agents --allowed-tools --allowedTools --append-system-prompt
  --append-system-prompt-file --betas --debug-file --disallowed-tools --disallowedTools --effort --fallback-model --file
  --input-format --json-schema --max-budget-usd --max-turns --mcp-config --model --name --output-format
  --permission-mode --permission-prompt-tool --plugin-dir --session-id --setting-sources --settings --system-prompt
  --system-prompt-file --tools`;

export const claude: Adapter = {
  id: 'claude',
  programs: ['claude'],
  package: '@anthropic-ai/claude-code',
  usualKeys: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'],
  syntax: { valued: VALUED.split(/\s+/), greedy: true },
  model: { ...chosenByFlag('--model'), variable: 'ANTHROPIC_MODEL' },
  endpoint: { variable: 'ANTHROPIC_BASE_URL' },
  settings: [
    'CLAUDE_CONFIG_DIR',
    'ANTHROPIC_DEFAULT_HAIKU_MODEL',
    'ANTHROPIC_DEFAULT_OPUS_MODEL',
    'ANTHROPIC_DEFAULT_SONNET_MODEL',
    'ANTHROPIC_SMALL_FAST_MODEL',
    'CLAUDE_CODE_SUBAGENT_MODEL',
    'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC',
    'DISABLE_AUTOUPDATER',
    'DISABLE_ERROR_REPORTING',
    'DISABLE_TELEMETRY',
  ],
  cloudModes: ['CLAUDE_CODE_USE_BEDROCK', 'CLAUDE_CODE_USE_VERTEX'],
  configPaths: (home, env) =>
    env.CLAUDE_CONFIG_DIR ? [env.CLAUDE_CONFIG_DIR] : [join(home, '.claude'), join(home, '.claude.json')],
};
