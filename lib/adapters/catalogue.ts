import { aider } from './agents/aider.ts';
import { claude } from './agents/claude.ts';
import { codex } from './agents/codex.ts';
import { gemini } from './agents/gemini.ts';
import { opencode } from './agents/opencode.ts';
import { qwen } from './agents/qwen.ts';
import { MULTI_PROVIDER_KEYS } from './providers.ts';
import { SDK_RECIPE, sdkRecipe } from './sdk-recipe.ts';
import type { Adapter } from './types.ts';

/** Every agent that is recognised. Those written out here are known only by name and keys. */
export const ADAPTERS: readonly Adapter[] = [
  claude,
  codex,
  gemini,
  qwen,
  opencode,
  aider,
  { id: 'goose', programs: ['goose'], usualKeys: MULTI_PROVIDER_KEYS, broker: SDK_RECIPE },
  { id: 'cursor', programs: ['cursor-agent'], usualKeys: ['CURSOR_API_KEY'] },
  {
    id: 'copilot',
    programs: ['copilot'],
    package: '@github/copilot',
    usualKeys: ['COPILOT_GITHUB_TOKEN', 'GH_TOKEN', 'GITHUB_TOKEN'],
  },
  { id: 'amp', programs: ['amp'], package: '@sourcegraph/amp', usualKeys: ['SRC_ACCESS_TOKEN'] },
  { id: 'openai_agents', programs: [], usualKeys: ['OPENAI_API_KEY'], broker: sdkRecipe(['openai']) },
];

/** An id that is not in the catalogue, `generic` among them, is a program that may use any provider's SDK. */
export function adapterNamed(id: string): Adapter {
  return ADAPTERS.find((adapter) => adapter.id === id) ?? { id, programs: [], usualKeys: [], broker: SDK_RECIPE };
}
