export const PROVIDER_IDS = ['anthropic', 'openai', 'gemini'] as const;
export type Provider = (typeof PROVIDER_IDS)[number];

/** A base URL for some of the providers. */
export type ProviderUrls = Readonly<Partial<Record<Provider, string>>>;

/**
 * The APIs that the broker speaks. `url` is the provider's own base URL, in the form that its SDK takes from
 * `urlVariable`. The SDK reads `keyVariable`; `keys` are all the names of a key, the preferred first.
 */
export const PROVIDERS = {
  anthropic: {
    url: 'https://api.anthropic.com',
    urlVariable: 'ANTHROPIC_BASE_URL',
    keyVariable: 'ANTHROPIC_API_KEY',
    keys: ['ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN'],
  },
  openai: {
    url: 'https://api.openai.com/v1',
    urlVariable: 'OPENAI_BASE_URL',
    keyVariable: 'OPENAI_API_KEY',
    keys: ['OPENAI_API_KEY', 'CODEX_API_KEY'],
  },
  gemini: {
    url: 'https://generativelanguage.googleapis.com',
    urlVariable: 'GOOGLE_GEMINI_BASE_URL',
    keyVariable: 'GEMINI_API_KEY',
    keys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
  },
} as const satisfies Record<Provider, unknown>;

/** Every brokered agent has its placeholder here, besides wherever it looks for a key. */
export const PLACEHOLDER_VARIABLE = 'BERNSTEIN_BROKER_TOKEN';

/** What an agent that can call any provider usually reads. */
export const MULTI_PROVIDER_KEYS = [
  'ANTHROPIC_API_KEY',
  'OPENAI_API_KEY',
  ...PROVIDERS.gemini.keys,
  'OPENROUTER_API_KEY',
] as const;

/** Every key known to reach a model. Under the broker the child gets none of them. */
export const MODEL_KEYS: readonly string[] = [
  ...PROVIDER_IDS.flatMap((provider) => PROVIDERS[provider].keys),
  ...['OPENROUTER_API_KEY', 'AWS_BEARER_TOKEN_BEDROCK', 'AZURE_OPENAI_API_KEY', 'ANTHROPIC_FOUNDRY_API_KEY'],
  ...['GOOGLE_GENERATIVE_AI_API_KEY', 'DASHSCOPE_API_KEY', 'DEEPSEEK_API_KEY', 'MISTRAL_API_KEY', 'XAI_API_KEY'],
  ...['GROQ_API_KEY', 'TOGETHER_API_KEY', 'FIREWORKS_API_KEY', 'CEREBRAS_API_KEY', 'COHERE_API_KEY'],
  ...['CURSOR_API_KEY', 'COPILOT_GITHUB_TOKEN', 'SRC_ACCESS_TOKEN', 'AMP_API_KEY', 'CURSOR_AUTH_TOKEN'],
  ...['CODEX_ACCESS_TOKEN', 'OPENCODE_API_KEY', 'BAILIAN_CODING_PLAN_API_KEY', 'BAILIAN_TOKEN_PLAN_API_KEY'],
  ...['COPILOT_PROVIDER_API_KEY', 'COPILOT_PROVIDER_BEARER_TOKEN', 'AIDER_OPENAI_API_KEY', 'AIDER_ANTHROPIC_API_KEY'],
];
