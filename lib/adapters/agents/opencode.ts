import { join } from 'node:path';
import { chosenByFlag, firstOf } from '../flags.ts';
import { MULTI_PROVIDER_KEYS, PLACEHOLDER_VARIABLE } from '../providers.ts';
import type { Adapter } from '../types.ts';

const DIRECTORIES = {
  XDG_CONFIG_HOME: '.config',
  XDG_DATA_HOME: '.local/share',
  XDG_STATE_HOME: '.local/state',
  XDG_CACHE_HOME: '.cache',
};

export const opencode: Adapter = {
  id: 'opencode',
  programs: ['opencode'],
  package: 'opencode-ai',
  usualKeys: MULTI_PROVIDER_KEYS,
  syntax: { valued: ['--model', '-m', '--m'] },
  model: chosenByFlag('--model', '-m', '--m'),
  settings: ['OPENCODE_CONFIG', 'OPENCODE_CONFIG_DIR'],
  broker: {
    providers: ['anthropic', 'openai'],
    attach: ({ urlOf, routed }) => {
      const urls = { anthropic: `${urlOf('anthropic')}/v1`, openai: urlOf('openai') };
      const providers = Object.entries(urls)
        .filter(([id]) => routed.some((provider) => provider === id))
        .map(([id, baseURL]) => [id, { options: { baseURL, apiKey: `{env:${PLACEHOLDER_VARIABLE}}` } }]);
      return { variables: { OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider: Object.fromEntries(providers) }) } };
    },
    escapeIn: firstOf('--attach'),
  },
  configPaths: (home, env) =>
    Object.entries(DIRECTORIES).map(([name, fallback]) => join(env[name] || join(home, fallback), 'opencode')),
};
