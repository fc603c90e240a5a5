import { chosenByFlag, firstOf, listOf, valuesOf } from '../flags.ts';
import { MULTI_PROVIDER_KEYS } from '../providers.ts';
import { SDK_RECIPE } from '../sdk-recipe.ts';
import type { Adapter } from '../types.ts';

/** Python's argparse takes any prefix that fits one flag alone. No prefix of `--model` does. */
const prefixes = (flag: string, shortest: string) =>
  Array.from({ length: flag.length - shortest.length + 1 }, (_, cut) => flag.slice(0, flag.length - cut));

const API_BASE = prefixes('--openai-api-base', '--openai-api-b');
const OTHER_MODELS = [...prefixes('--weak-model', '--we'), ...prefixes('--editor-model', '--editor-m')];
const ALIAS = prefixes('--alias', '--ali');
const SHORTHANDS = listOf(
  '--opus --sonnet --haiku --4 --4o --mini --4-turbo --35turbo --deepseek --o1-mini --o1-preview',
);

export const aider: Adapter = {
  id: 'aider',
  programs: ['aider'],
  packages: ['aider-chat'],
  paths: /^aider\.(main|__main__)$|(^|\/)aider\/(main|__main__)\.py$/,
  usualKeys: MULTI_PROVIDER_KEYS,
  syntax: { valued: ['--model', ...API_BASE, ...OTHER_MODELS, ...ALIAS] },
  model: { ...chosenByFlag('--model'), variable: 'AIDER_MODEL' },
  otherModels: {
    read: (flags) => [
      ...valuesOf(flags, ...OTHER_MODELS),
      ...valuesOf(flags, ...ALIAS).map(({ value, source }) => ({ value: value.replace(/^[^:]*:/, '').trim(), source })),
      ...flags.flatMap(({ name }) =>
        SHORTHANDS.includes(name) ? { value: name.slice(2), source: `the command's ${name}` } : [],
      ),
    ],
    variables: ['AIDER_WEAK_MODEL', 'AIDER_EDITOR_MODEL'],
  },
  endpoint: { ...chosenByFlag('--openai-api-base', ...API_BASE), variable: 'OPENAI_API_BASE' },
  otherEndpoints: ['AIDER_OPENAI_API_BASE', 'ANTHROPIC_API_BASE', 'GEMINI_API_BASE'],
  settings: listOf(`AIDER_DRY_RUN AIDER_AUTO_COMMITS AIDER_DIRTY_COMMITS AIDER_GIT_COMMIT_VERIFY AIDER_AIDERIGNORE
    AIDER_SUBTREE_ONLY AIDER_SUGGEST_SHELL_COMMANDS AIDER_DETECT_URLS AIDER_AUTO_ACCEPT_ARCHITECT
    AIDER_AUTO_LINT AIDER_ANALYTICS AIDER_ANALYTICS_DISABLE AIDER_CHECK_UPDATE AIDER_DARK_MODE
    AIDER_LIGHT_MODE AIDER_VIM AIDER_EDIT_FORMAT AIDER_MAP_TOKENS AIDER_REASONING_EFFORT AIDER_THINKING_TOKENS`),
  broker: {
    providers: SDK_RECIPE.providers,
    attach: (link) => ({
      variables: { ...SDK_RECIPE.attach(link).variables, GEMINI_API_BASE: `${link.urlOf('gemini')}/v1beta` },
    }),
    escapeIn: firstOf(...API_BASE, '--api-key', '--openai-api-key', '--anthropic-api-key'),
  },
};
