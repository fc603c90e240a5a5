import micromatch from 'micromatch';
import { type Environment, type Variables, variablesOf } from '../common/environment.ts';
import { matchRule, scopedCredentialKeys, sortedSet } from './scope.ts';
import { scrubStorageKeys } from './scrub.ts';
import type { AgentIdentity, CredentialPolicy, VariableVerdict } from './types.ts';
import { BASE_VARIABLES, GRANT_ONLY_VARIABLES, isSupervisorVariable } from './variables.ts';

/** The keys that a spawn gets, and the rule that grants them. An empty `requested` asks for none. */
export function grantKeys(
  policy: CredentialPolicy,
  identity: AgentIdentity,
  { requested, usualKeys }: { requested?: readonly string[]; usualKeys: readonly string[] },
): { rule: string | null; keys: string[] } {
  if (!policy.enabled) {
    // The usual keys are not checked against `known_keys`, or `enabled: false` would refuse most agents.
    return { rule: null, keys: sortedSet([...usualKeys, ...scopedCredentialKeys(policy, identity, requested ?? [])]) };
  }
  const rule = matchRule(policy, identity);
  return { rule: rule?.name ?? null, keys: scopedCredentialKeys(policy, identity, requested ?? rule?.keys ?? []) };
}

/** The caller's variables that reach an agent without a grant. The storage scrub is a later stage. */
export function ordinaryVariables(policy: CredentialPolicy, env: Environment): Variables {
  return pick(env, (name) => whyOrdinary(policy, name).kept);
}

/** Whether `ordinaryVariables` keeps a name, and why. */
export function whyOrdinary({ knownKeys, passthrough }: CredentialPolicy, name: string): VariableVerdict {
  if (isSupervisorVariable(name)) return { name, kept: false, reason: "the supervisor's own" };
  if (knownKeys.includes(name) || GRANT_ONLY_VARIABLES.includes(name)) {
    return { name, kept: false, reason: 'a credential that was not granted' };
  }
  if (firstMatch(BASE_VARIABLES, name)) return { name, kept: true, reason: 'base variable' };
  const pattern = firstMatch(passthrough, name);
  if (pattern) return { name, kept: true, reason: `passthrough ${pattern}` };
  return { name, kept: false, reason: 'on no list' };
}

/** An agent's whole environment: the ordinary variables and those of `extraKeys` that it may have, scrubbed. */
export function buildFilteredEnv(
  policy: CredentialPolicy,
  { env, extraKeys = [], ...identity }: AgentIdentity & { env: Environment; extraKeys?: readonly string[] },
): Record<string, string> {
  const keys = scopedCredentialKeys(policy, identity, extraKeys);
  return { ...scrubStorageKeys(pick(env, (name) => keys.includes(name) || whyOrdinary(policy, name).kept)) };
}

function pick(env: Environment, keep: (name: string) => boolean): Variables {
  return Object.fromEntries(Object.entries(variablesOf(env)).filter(([name]) => keep(name)));
}

type Matcher = { pattern: string; matches: (name: string) => boolean };

const compiled = new WeakMap<readonly string[], readonly Matcher[]>();

function firstMatch(patterns: readonly string[], name: string): string | undefined {
  const matchers = compiled.get(patterns) ?? patterns.map(compile);
  compiled.set(patterns, matchers);
  return matchers.find(({ matches }) => matches(name))?.pattern;
}

/** The literal prefix is compared first, so that a launch compiles only the globs that it has a use for. */
function compile(pattern: string): Matcher {
  const prefix = /^\w*/.exec(pattern)?.[0] ?? '';
  if (prefix === pattern) return { pattern, matches: (name) => name === pattern };
  let glob: Matcher['matches'] | undefined;
  const matches = (name: string) => {
    if (!name.startsWith(prefix)) return false;
    glob ??= micromatch.matcher(pattern, { nonegate: true, noextglob: true });
    return glob(name);
  };
  return { pattern, matches };
}
