import { join } from 'node:path';
import { chosenByFlag, firstOf } from '../flags.ts';
import { MULTI_PROVIDER_KEYS } from '../providers.ts';
import { SDK_RECIPE } from '../sdk-recipe.ts';
import type { Adapter } from '../types.ts';

/** Python's argparse takes any prefix that fits one flag alone. No prefix of `--model` does. */
const API_BASE = ['--openai-api-base', '--openai-api-bas', '--openai-api-ba', '--openai-api-b'] as const;

export const aider: Adapter = {
  id: 'aider',
  programs: ['aider'],
  usualKeys: MULTI_PROVIDER_KEYS,
  syntax: { valued: ['--model', ...API_BASE] },
  model: { ...chosenByFlag('--model'), variable: 'AIDER_MODEL' },
  endpoint: { ...chosenByFlag(...API_BASE), variable: 'OPENAI_API_BASE' },
  broker: { ...SDK_RECIPE, escapeIn: firstOf(...API_BASE, '--api-key', '--openai-api-key', '--anthropic-api-key') },
  configPaths: (home) => [join(home, '.aider')],
};
