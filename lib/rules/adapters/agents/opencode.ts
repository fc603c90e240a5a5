import { anyOf, chosenByFlag, listOf } from '../flags.ts';
import { MULTI_PROVIDER_KEYS, PLACEHOLDER_VARIABLE } from '../providers.ts';
import type { Adapter } from '../types.ts';

export const opencode: Adapter = {
  id: 'opencode',
  programs: ['opencode'],
  packages: ['opencode-ai'],
  idle: ['-v', 'completion', 'mcp', 'auth', 'providers', 'models', 'stats', 'export', 'upgrade'],
  lease: { leavesBy: anyOf('--attach', 'attach') },
  usualKeys: MULTI_PROVIDER_KEYS,
  syntax: { valued: ['--model', '-m', '--m', '--log-level', '--port', '--hostname', '--dir'] },
  model: chosenByFlag('--model', '-m', '--m'),
  settings: listOf(`OPENCODE_CONFIG OPENCODE_CONFIG_DIR OPENCODE_PERMISSION OPENCODE_PURE
    OPENCODE_DISABLE_PROJECT_CONFIG OPENCODE_DISABLE_AUTOUPDATE OPENCODE_DISABLE_DEFAULT_PLUGINS
    OPENCODE_DISABLE_EXTERNAL_SKILLS OPENCODE_DISABLE_CLAUDE_CODE OPENCODE_DISABLE_CLAUDE_CODE_PROMPT
    OPENCODE_DISABLE_CLAUDE_CODE_SKILLS OPENCODE_DISABLE_LSP_DOWNLOAD OPENCODE_DISABLE_MODELS_FETCH
    OPENCODE_DISABLE_SHARE OPENCODE_AUTO_SHARE OPENCODE_TUI_CONFIG OPENCODE_DISABLE_AUTOCOMPACT OPENCODE_DISABLE_PRUNE
    OPENCODE_DISABLE_MOUSE OPENCODE_DISABLE_TERMINAL_TITLE OPENCODE_EXPERIMENTAL OPENCODE_CLIENT`),
  broker: {
    providers: ['anthropic', 'openai'],
    attach: ({ urlOf, routed }) => {
      const urls = { anthropic: `${urlOf('anthropic')}/v1`, openai: urlOf('openai') };
      const providers = Object.entries(urls)
        .filter(([id]) => routed.some((provider) => provider === id))
        .map(([id, baseURL]) => [id, { options: { baseURL, apiKey: `{env:${PLACEHOLDER_VARIABLE}}` } }]);
      return { variables: { OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider: Object.fromEntries(providers) }) } };
    },
  },
  directoryFlags: ['--dir'],
};
