import { join } from 'node:path';
import { chosenByFlag } from '../flags.ts';
import type { Adapter } from '../types.ts';

export const qwen: Adapter = {
  id: 'qwen',
  programs: ['qwen'],
  package: '@qwen-code/qwen-code',
  usualKeys: ['OPENAI_API_KEY'],
  syntax: { valued: ['--model', '-m', '--m', '--openai-base-url', '--openaiBaseUrl'] },
  model: { ...chosenByFlag('--model', '-m', '--m'), variable: 'OPENAI_MODEL' },
  endpoint: { ...chosenByFlag('--openai-base-url', '--openaiBaseUrl'), variable: 'OPENAI_BASE_URL' },
  configPaths: (home) => [join(home, '.qwen')],
};
