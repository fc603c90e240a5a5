// The last accepted rules, as the store keeps them. They are what the files said and not their text, which may hold a secret.
import { types } from 'node:util';
import { sha256 } from '../system/sha256.ts';
import type { Rules } from './types.ts';

const digests = new WeakMap<Rules, string>();

/** Equal for equal rules, whatever else has changed in their files. */
export function digestOf(rules: Rules): string {
  // The entries are many and hold no map, so they are spared the replacer.
  const rest = { ...rules, sources: [], acl: rules.acl && { ...rules.acl, entries: [] } };
  const digest = digests.get(rules) ?? sha256(encodeRules(rest) + JSON.stringify(rules.acl?.entries ?? []));
  digests.set(rules, digest);
  return digest;
}

export function encodeRules(rules: Rules): string {
  return JSON.stringify(rules, (_, value) => (types.isMap(value) ? { $map: [...value] } : value));
}

export function decodeRules(text: string): Rules {
  return JSON.parse(text, (_, value) => (value?.$map ? new Map(value.$map) : value));
}

/** One line for each rule that has gone, and for each that has come. */
export function changesBetween(before: Rules, after: Rules): string[] {
  const [was, is] = [new Set(linesOf(before)), new Set(linesOf(after))];
  return [
    ...[...was].filter((line) => !is.has(line)).map((line) => `- ${line}`),
    ...[...is].filter((line) => !was.has(line)).map((line) => `+ ${line}`),
  ];
}

function linesOf({ directory, gates, credentials, acl, sandbox, profile, endpoints }: Rules): string[] {
  const name = (source = '') => source.slice(directory.length + 1);
  const line = (what: string, value: unknown) => `${what}: ${JSON.stringify(value)}`;
  const entries = (what: string, map: ReadonlyMap<string, unknown> = new Map()) =>
    [...map].map(([key, value]) => line(`${what} ${JSON.stringify(key)}`, value));
  const { enabled, knownKeys, passthrough, ownKeysOnly, agents, roles } = credentials?.policy ?? {};
  return [
    ...gates.flatMap(({ source, mode, rules }) => [
      line(`${name(source)} mode`, mode),
      ...rules.map((rule) => line(`${name(source)} rule`, rule)),
    ]),
    ...endpoints.map((endpoint) => line('endpoint', endpoint)),
    ...Object.entries(profile?.block ?? {}).flatMap(([key, value]) =>
      value === undefined ? [] : line(`profile ${key}`, value),
    ),
    ...(sandbox ? [line('sandbox', sandbox)] : []),
    ...(credentials ? [line(name(credentials.source), { enabled, known_keys: knownKeys, passthrough })] : []),
    ...(ownKeysOnly ? [line('own_keys_only', true)] : []),
    ...entries('credentials of agent', agents),
    ...entries('credentials of role', roles),
    ...(acl?.entries ?? []).map((entry) => line('ACL entry', entry)),
    ...entries('ACL members of', acl?.roles),
    ...entries('ACL delegation of', acl?.delegation),
  ];
}
