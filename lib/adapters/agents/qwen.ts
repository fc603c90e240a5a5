import { join } from 'node:path';
import { chosenByFlag, firstOf } from '../flags.ts';
import { sdkRecipe } from '../sdk-recipe.ts';
import type { Adapter } from '../types.ts';

const BASE_URL = ['--openai-base-url', '--openaiBaseUrl'] as const;

export const qwen: Adapter = {
  id: 'qwen',
  programs: ['qwen'],
  package: '@qwen-code/qwen-code',
  usualKeys: ['OPENAI_API_KEY'],
  syntax: { valued: ['--model', '-m', '--m', ...BASE_URL] },
  model: { ...chosenByFlag('--model', '-m', '--m'), variable: 'OPENAI_MODEL' },
  endpoint: { ...chosenByFlag(...BASE_URL), variable: 'OPENAI_BASE_URL' },
  broker: { ...sdkRecipe(['openai']), escapeIn: firstOf(...BASE_URL, '--openai-api-key', '--openaiApiKey') },
  configPaths: (home) => [join(home, '.qwen')],
};
