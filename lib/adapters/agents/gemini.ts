import { join } from 'node:path';
import { chosenByFlag } from '../flags.ts';
import { PROVIDER_KEYS } from '../providers.ts';
import type { Adapter } from '../types.ts';

export const gemini: Adapter = {
  id: 'gemini',
  programs: ['gemini'],
  package: '@google/gemini-cli',
  usualKeys: PROVIDER_KEYS.gemini,
  syntax: { valued: ['--model', '-m', '--m'] },
  model: { ...chosenByFlag('--model', '-m', '--m'), variable: 'GEMINI_MODEL' },
  endpoint: { variable: 'GOOGLE_GEMINI_BASE_URL' },
  settings: ['GEMINI_CLI_HOME', 'GEMINI_CLI_TRUST_WORKSPACE'],
  cloudModes: ['GOOGLE_GENAI_USE_VERTEXAI'],
  configPaths: (home, env) => [join(env.GEMINI_CLI_HOME || home, '.gemini')],
};
