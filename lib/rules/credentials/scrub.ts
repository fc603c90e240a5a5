import type { Variables } from '../../common/environment.ts';
import type { VariableVerdict } from './types.ts';

/** One variable's part in an agent's environment. With no value it is left out. Of several with one name, the last counts. */
export type Entry = { name: string; value?: string; reason: string; isKey?: boolean };

declare const scrubbed: unique symbol;

/** An environment with no storage key. Only `scrub` makes one, and an agent starts with nothing else. */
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

/** Tells a variable that would let its reader into the supervisor's store. */
export type OpensDatabase = (name: string, value: string) => boolean;

/** The last stage of every launch. It takes no policy, so that none can switch it off. */
export function scrub(entries: readonly Entry[], opensDatabase?: OpensDatabase) {
  const after = scrubEntries(entries, opensDatabase);
  const env = Object.freeze(valuesOf(after)) as ScrubbedEnv;
  const variables = after.map(
    ({ name, value, reason }): VariableVerdict => ({ name, kept: value !== undefined, reason }),
  );
  return {
    env,
    keys: after.flatMap(({ name, value, isKey }) => (isKey && value !== undefined ? name : [])).sort(),
    variables: variables.sort((a, b) => (a.name < b.name ? -1 : 1)),
    removed: Object.keys(valuesOf(entries)).filter((name) => !Object.hasOwn(env, name)),
  };
}

/** The entries that count, each as the scrub leaves it. */
export function scrubEntries(entries: readonly Entry[], opensDatabase?: OpensDatabase): Entry[] {
  return lastOfEach(entries).map((entry) => {
    const { name, value } = entry;
    if (isStorageKey(name)) return { name, reason: 'a storage key, which is never forwarded' };
    // It would reach the child as another name, with the rest as the start of its value.
    if (name.includes('=')) return { name, reason: 'its name holds `=`' };
    return value !== undefined && opensDatabase?.(name, value)
      ? { name, reason: "it would open the supervisor's database" }
      : entry;
  });
}

export function entriesOf(variables: Variables, reason: string): Entry[] {
  return Object.entries(variables).map(([name, value]) => ({ name, value, reason }));
}

export function valuesOf(entries: readonly Entry[]): Variables {
  return Object.fromEntries(
    lastOfEach(entries).flatMap(({ name, value }) => (value === undefined ? [] : [[name, value]])),
  );
}

function lastOfEach(entries: readonly Entry[]): Entry[] {
  return [...new Map(entries.map((entry) => [entry.name, entry])).values()];
}

export function isStorageKey(name: string): boolean {
  return STORAGE_NAMES.includes(name) || STORAGE_PREFIXES.some((prefix) => name.startsWith(prefix));
}

/** The names that never reach an agent, sorted. A trailing `*` stands for any ending. */
export function listStorageCredentialEnvVars(): string[] {
  return [...STORAGE_NAMES, ...STORAGE_PREFIXES.map((prefix) => `${prefix}*`)].sort();
}

/** Fills in a value that only the runner can learn. It adds no name. */
export function withValueReplaced(env: ScrubbedEnv, planned: string, actual: string): ScrubbedEnv {
  const entries = Object.entries(env).map(([name, value]) => [name, value === planned ? actual : value]);
  return Object.freeze(Object.fromEntries(entries));
}
