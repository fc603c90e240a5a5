export type Provider = 'anthropic' | 'openai' | 'gemini';

/** The variables that hold each provider's key, in the order in which its own tools prefer them. */
export const PROVIDER_KEYS = {
  anthropic: ['ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN'],
  openai: ['OPENAI_API_KEY', 'CODEX_API_KEY'],
  gemini: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
} as const satisfies Record<Provider, readonly string[]>;

/** What an agent that can call any provider usually reads. */
export const MULTI_PROVIDER_KEYS = [
  'ANTHROPIC_API_KEY',
  'OPENAI_API_KEY',
  ...PROVIDER_KEYS.gemini,
  'OPENROUTER_API_KEY',
] as const;
