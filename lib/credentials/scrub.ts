import type { Variables } from '../common/environment.ts';

declare const scrubbed: unique symbol;

/** An environment with no storage key. Only `scrubStorageKeys` makes one, and an agent starts with nothing else. */
export type ScrubbedEnv = Variables & { readonly [scrubbed]: true };

const STORAGE_NAMES = [
  'AWS_ACCESS_KEY_ID',
  'AWS_SECRET_ACCESS_KEY',
  'AWS_SESSION_TOKEN',
  'AWS_REGION',
  'AWS_ENDPOINT_URL',
  'GOOGLE_APPLICATION_CREDENTIALS',
  'GOOGLE_CLOUD_PROJECT',
  'BERNSTEIN_S3_BUCKET',
  'BERNSTEIN_R2_BUCKET',
  'BERNSTEIN_GCS_BUCKET',
  'BERNSTEIN_AZURE_CONTAINER',
];

/** Prefixes, not globs: every runner loads this file, and a glob library would slow each launch. */
const STORAGE_PREFIXES = ['R2_', 'AZURE_STORAGE_'];

/** The last stage of every launch. It takes no policy, so that none can switch it off. */
export function scrubStorageKeys(env: Variables): ScrubbedEnv {
  // A name holding `=` would reach the child as another name, with the rest as the start of its value.
  const kept = Object.entries(env).filter(([name]) => !isStorageKey(name) && !name.includes('='));
  return Object.freeze(Object.fromEntries(kept)) as ScrubbedEnv;
}

export function isStorageKey(name: string): boolean {
  return STORAGE_NAMES.includes(name) || STORAGE_PREFIXES.some((prefix) => name.startsWith(prefix));
}

/** The names that never reach an agent, sorted. A trailing `*` stands for any ending. */
export function listStorageCredentialEnvVars(): string[] {
  return [...STORAGE_NAMES, ...STORAGE_PREFIXES.map((prefix) => `${prefix}*`)].sort();
}
