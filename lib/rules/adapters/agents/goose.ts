import { chosenByFlag, listOf } from '../flags.ts';
import { MULTI_PROVIDER_KEYS } from '../providers.ts';
import { SDK_RECIPE } from '../sdk-recipe.ts';
import type { Adapter } from '../types.ts';

export const goose: Adapter = {
  id: 'goose',
  programs: ['goose'],
  idle: ['-V', 'configure', 'info', 'update'],
  usualKeys: MULTI_PROVIDER_KEYS,
  syntax: { valued: ['--model', '-t', '--text'] },
  // Its `--model` belongs to a subcommand, so ours goes in the variable.
  model: { read: chosenByFlag('--model').read, variable: 'GOOSE_MODEL' },
  otherModels: { variables: ['GOOSE_LEAD_MODEL', 'GOOSE_PLANNER_MODEL', 'GOOSE_SUBAGENT_MODEL'] },
  otherEndpoints: ['ANTHROPIC_HOST', 'OPENAI_HOST', 'GOOGLE_HOST'],
  settings: listOf(`GOOSE_MODE GOOSE_PROVIDER GOOSE_ALLOWLIST GOOSE_SANDBOX GOOSE_MAX_TURNS GOOSE_PATH_ROOT
    GOOSE_TELEMETRY_ENABLED SECURITY_PROMPT_ENABLED SECURITY_PROMPT_THRESHOLD GOOSE_TEMPERATURE GOOSE_MAX_TOKENS
    GOOSE_CACHE_TTL GOOSE_DISABLE_KEYRING OPENAI_BASE_PATH`),
  broker: {
    providers: SDK_RECIPE.providers,
    attach: (link) => ({
      variables: {
        ...SDK_RECIPE.attach(link).variables,
        ANTHROPIC_HOST: link.urlOf('anthropic'),
        OPENAI_HOST: link.urlOf('openai').replace(/\/v1$/, ''),
        GOOGLE_HOST: link.urlOf('gemini'),
        ...(link.routed.includes('gemini') && { GOOGLE_API_KEY: link.placeholder }),
      },
    }),
  },
};
