import { chosenByFlag, firstOf, listOf, otherThan } from '../flags.ts';
import { sdkRecipe } from '../sdk-recipe.ts';
import type { Adapter } from '../types.ts';

const BASE_URL = ['--openai-base-url', '--openaiBaseUrl'] as const;
const DIRECTORIES = ['--include-directories', '--add-dir'];

export const qwen: Adapter = {
  id: 'qwen',
  programs: ['qwen'],
  packages: ['@qwen-code/qwen-code'],
  idle: ['-v', 'mcp', 'extensions', 'auth', 'hooks'],
  usualKeys: ['OPENAI_API_KEY'],
  syntax: { valued: ['--model', '-m', '--m', '--auth-type', '--authType', ...BASE_URL, ...DIRECTORIES] },
  model: { ...chosenByFlag('--model', '-m', '--m'), variable: 'OPENAI_MODEL' },
  otherModels: { variables: ['QWEN_MODEL'] },
  endpoint: { ...chosenByFlag(...BASE_URL), variable: 'OPENAI_BASE_URL' },
  settings: listOf(`QWEN_HOME QWEN_CODE_SYSTEM_SETTINGS_PATH QWEN_CODE_SYSTEM_DEFAULTS_PATH
    QWEN_CODE_TRUSTED_FOLDERS_PATH QWEN_DISABLED_SLASH_COMMANDS QWEN_SYSTEM_MD QWEN_TELEMETRY_ENABLED
    QWEN_TELEMETRY_LOG_PROMPTS QWEN_SANDBOX QWEN_SANDBOX_IMAGE QWEN_SANDBOX_PROXY_COMMAND
    SANDBOX_FLAGS SANDBOX_MOUNTS SANDBOX_PORTS SANDBOX_SET_UID_GID SEATBELT_PROFILE QWEN_RUNTIME_DIR
    QWEN_CODE_MAX_OUTPUT_TOKENS QWEN_CODE_UNATTENDED_RETRY QWEN_TELEMETRY_TARGET QWEN_TELEMETRY_OUTFILE`),
  broker: {
    ...sdkRecipe(['openai']),
    escapeIn: (flags) =>
      firstOf(...BASE_URL, '--openai-api-key', '--openaiApiKey')(flags) ??
      otherThan('openai', '--auth-type --authType', flags),
  },
  directoryFlags: DIRECTORIES,
};
