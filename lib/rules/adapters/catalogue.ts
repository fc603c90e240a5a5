import { aider } from './agents/aider.ts';
import { claude } from './agents/claude.ts';
import { codex } from './agents/codex.ts';
import { gemini } from './agents/gemini.ts';
import { goose } from './agents/goose.ts';
import { opencode } from './agents/opencode.ts';
import { qwen } from './agents/qwen.ts';
import { anyOf, chosenByFlag, listOf, otherThan } from './flags.ts';
import { SDK_RECIPE, sdkRecipe } from './sdk-recipe.ts';
import type { Adapter } from './types.ts';

/** Every agent that is recognised. */
export const ADAPTERS: readonly Adapter[] = [
  claude,
  codex,
  gemini,
  qwen,
  opencode,
  aider,
  goose,
  {
    id: 'cursor',
    programs: ['cursor-agent'],
    alias: 'agent',
    paths: /\/\.(local|cursor)\/bin\/agent$|\/cursor-agent\/versions\/[^/]+\/index\.js$/,
    idle: ['-v', 'login', 'logout', 'status', 'whoami', 'about', 'update', 'mcp', 'models'],
    lease: { leavesBy: anyOf('-c', '--cloud', '--background', 'persist') },
    usualKeys: ['CURSOR_API_KEY'],
    syntax: { valued: listOf('--model -m --api-key -H --header --mode --output-format --sandbox --workspace') },
    model: chosenByFlag('--model', '-m'),
    settings: ['CURSOR_CONFIG_DIR', 'NO_OPEN_BROWSER'],
    directoryFlags: ['--workspace'],
  },
  {
    id: 'copilot',
    programs: ['copilot'],
    packages: ['@github/copilot'],
    idle: ['-v', 'help', 'login', 'update', 'version', 'completion', 'config', 'mcp', 'plugin'],
    lease: { leavesBy: anyOf('--connect', 'app') },
    usualKeys: ['COPILOT_GITHUB_TOKEN', 'GH_TOKEN', 'GITHUB_TOKEN'],
    syntax: { valued: listOf('--model -p --prompt -i --interactive -n --name --agent -C --add-dir'), greedy: true },
    model: { ...chosenByFlag('--model'), variable: 'COPILOT_MODEL' },
    otherModels: { variables: ['COPILOT_PROVIDER_WIRE_MODEL', 'COPILOT_PROVIDER_MODEL_ID'] },
    otherEndpoints: ['COPILOT_PROVIDER_BASE_URL'],
    settings: listOf(`COPILOT_HOME COPILOT_CACHE_HOME COPILOT_OFFLINE COPILOT_AUTO_UPDATE COPILOT_ALLOW_ALL
      COPILOT_CUSTOM_INSTRUCTIONS_DIRS COPILOT_PROVIDER_TYPE COPILOT_PROVIDER_WIRE_API`),
    directoryFlags: ['--add-dir', '-C'],
  },
  {
    id: 'amp',
    programs: ['amp'],
    packages: ['@ampcode/cli', '@sourcegraph/amp'],
    idle: ['-V', '-v', 'version', 'login', 'logout', 'update', 'mcp'],
    lease: {
      leavesBy: (args) =>
        anyOf('-o', '--orb-execute', 'runner dirs add')(args) ?? otherThan('local', '--executor', args.flags),
    },
    usualKeys: ['AMP_API_KEY'],
    syntax: { valued: listOf('-m --mode -l --label -x --execute --executor') },
    otherEndpoints: ['AMP_URL'],
    settings: ['AMP_SETTINGS_FILE', 'AMP_SKIP_UPDATE_CHECK', 'AMP_REMOTE_CONTROL_TERMINAL'],
  },
  { id: 'openai_agents', programs: [], usualKeys: ['OPENAI_API_KEY'], broker: sdkRecipe(['openai']) },
];

/** Every command gets these, since any may start an agent. */
export const AGENT_SETTINGS: ReadonlySet<string> = new Set(ADAPTERS.flatMap(({ settings = [] }) => settings));

/** An id that is not in the catalogue, `generic` among them, is a program that may use any provider's SDK. */
export function adapterNamed(id: string): Adapter {
  return ADAPTERS.find((adapter) => adapter.id === id) ?? { id, programs: [], usualKeys: [], broker: SDK_RECIPE };
}
