// The hosts that an agent needs in order to call its model, as egress rules.
import { PROVIDER_IDS, PROVIDERS, type Provider } from './providers.ts';

/** Where a provider's key or login is good: its API, and what signs in and refreshes. */
const OF_PROVIDER: Record<Provider, readonly string[]> = {
  anthropic: ['api.anthropic.com', 'platform.claude.com', 'console.anthropic.com', 'claude.ai'],
  openai: ['api.openai.com', 'chatgpt.com', 'auth.openai.com'],
  gemini: ['generativelanguage.googleapis.com', 'cloudcode-pa.googleapis.com'],
};

/** With `provider`, the agent may have a login and so needs no key. `side` are asked for by the agent itself, and it works without them. */
const OF_AGENT: Record<string, { provider?: Provider; own?: readonly string[]; side?: readonly string[] }> = {
  claude: {
    provider: 'anthropic',
    side: [
      'statsig.anthropic.com',
      'downloads.claude.ai',
      'mcp-proxy.anthropic.com',
      'http-intake.logs.us5.datadoghq.com',
    ],
  },
  codex: { provider: 'openai', side: ['ab.chatgpt.com'] },
  gemini: { provider: 'gemini', own: ['oauth2.googleapis.com'], side: ['play.googleapis.com'] },
  cursor: { own: ['**.cursor.sh'] },
  copilot: { own: ['**.githubcopilot.com', 'api.github.com'] },
  amp: { own: ['ampcode.com', 'auth.ampcode.com', 'production.ampworkers.com'], side: ['static.ampcode.com'] },
};

const OF_KEY: Record<string, string> = {
  OPENROUTER_API_KEY: 'openrouter.ai',
  DEEPSEEK_API_KEY: 'api.deepseek.com',
  MISTRAL_API_KEY: 'api.mistral.ai',
  XAI_API_KEY: 'api.x.ai',
  GROQ_API_KEY: 'api.groq.com',
};

export const PROVIDER_HOSTS: readonly string[] = Object.values(OF_PROVIDER).flat();

/** For an agent that calls its provider itself, and holds these keys. */
export function modelHosts(adapter: string, keys: readonly string[]): string[] {
  const { provider, own = [] } = agentNamed(adapter);
  const byKey = PROVIDER_IDS.filter((id) => PROVIDERS[id].keys.some((name) => keys.includes(name)));
  return [
    ...(provider ? OF_PROVIDER[provider] : []),
    ...own,
    ...byKey.map((id) => new URL(PROVIDERS[id].url).hostname),
    ...Object.entries(OF_KEY).flatMap(([name, host]) => (keys.includes(name) ? host : [])),
  ];
}

/** Whether a refusal of this host is not worth a person's attention: telemetry, or a brokered agent's look at its provider. */
export function isSideTraffic(adapter: string, host: string): boolean {
  const { provider, side = [] } = agentNamed(adapter);
  return side.includes(host) || (provider !== undefined && OF_PROVIDER[provider].includes(host));
}

function agentNamed(adapter: string) {
  return (Object.hasOwn(OF_AGENT, adapter) && OF_AGENT[adapter]) || {};
}
