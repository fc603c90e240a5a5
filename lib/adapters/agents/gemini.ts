import { join } from 'node:path';
import { chosenByFlag } from '../flags.ts';
import { PROVIDERS } from '../providers.ts';
import type { Adapter } from '../types.ts';

export const gemini: Adapter = {
  id: 'gemini',
  programs: ['gemini'],
  package: '@google/gemini-cli',
  usualKeys: PROVIDERS.gemini.keys,
  syntax: { valued: ['--model', '-m', '--m'] },
  model: { ...chosenByFlag('--model', '-m', '--m'), variable: 'GEMINI_MODEL' },
  endpoint: { variable: 'GOOGLE_GEMINI_BASE_URL' },
  settings: ['GEMINI_CLI_HOME', 'GEMINI_CLI_TRUST_WORKSPACE'],
  cloudModes: ['GOOGLE_GENAI_USE_VERTEXAI'],
  broker: {
    providers: ['gemini'],
    attach: ({ urlOf, placeholder }) => ({
      variables: {
        GOOGLE_GEMINI_BASE_URL: urlOf('gemini'),
        GEMINI_API_KEY: placeholder,
        // Stands in for the setting `security.auth.selectedType`: any other way of signing in ignores the two above.
        GEMINI_CLI_AUTH_OVERRIDE: 'gemini-api-key',
      },
    }),
  },
  configPaths: (home, env) => [join(env.GEMINI_CLI_HOME || home, '.gemini')],
};
