import validate from '#validators/credential-policy';
import { didYouMean } from '../common/text.ts';
import type { CredentialPolicy } from '../rules/credentials/types.ts';
import { type Field, type Flag, isOn, quote } from './yaml/field.ts';
import { conform } from './yaml/schema.ts';

type Rules = Record<string, string[] | null> | null | undefined;
type CredentialBlock = {
  enabled?: Flag;
  own_keys_only?: Flag;
  known_keys?: string[] | null;
  agents?: Rules;
  roles?: Rules;
  passthrough?: string[] | null;
};

export interface CredentialFile {
  policy: CredentialPolicy;
  /** It has neither a rule nor `enabled`, so it is off, perhaps by oversight. */
  offByDefault: boolean;
}

export function credentialsFrom(document: Field<unknown>): CredentialFile {
  const file = conform<CredentialBlock>(document, validate);
  const { enabled, own_keys_only, known_keys, passthrough } = file.value;
  const known = new Set(known_keys);
  const [agents, roles] = [readRules(file.get('agents'), known), readRules(file.get('roles'), known)];
  const hasRules = agents.size + roles.size > 0;
  return {
    policy: {
      enabled: isOn(enabled ?? hasRules),
      knownKeys: [...known],
      agents,
      roles,
      passthrough: passthrough ?? [],
      ...(isOn(own_keys_only) && { ownKeysOnly: true }),
    },
    offByDefault: enabled === undefined && !hasRules,
  };
}

function readRules(rules: Field<Rules>, known: ReadonlySet<string>): Map<string, string[]> {
  return new Map(rules.entries().map(([name, rule]) => [name, readGrants(rule, known)]));
}

function readGrants(rule: Field<string[] | null>, known: ReadonlySet<string>): string[] {
  const unknown = rule.items().find((key) => !known.has(key.value));
  if (unknown === undefined) return [...new Set(rule.value)];
  throw unknown.fault(
    `${rule.name} grants ${quote(unknown.value)}, which is not in \`known_keys\``,
    didYouMean(unknown.value, [...known]) ?? 'add it to `known_keys`',
  );
}
