import micromatch from 'micromatch';
import { type Environment, variablesOf } from '../../common/environment.ts';
import { AGENT_SETTINGS } from '../adapters/catalogue.ts';
import { matchRule, scopedCredentialKeys, sortedSet } from './scope.ts';
import type { Entry } from './scrub.ts';
import { TOOLCHAIN_SETTINGS } from './toolchains.ts';
import type { AgentIdentity, Scope, VariableVerdict } from './types.ts';
import {
  BASE_VARIABLES,
  BERNSTEIN_SETTINGS,
  BUNDLED_KEYS,
  GRANT_ONLY_VARIABLES,
  isSupervisorVariable,
  PUSH_KEYS,
} from './variables.ts';

type Wish = { requested?: readonly string[]; usualKeys: readonly string[] };

/** The keys that every policy grants, and the first one's rule. An empty `requested` asks for none. */
export function grantKeys(
  scopes: readonly [Scope, ...Scope[]],
  identity: AgentIdentity,
  wish: Wish,
): { rule: string | null; keys: string[] } {
  const [first, ...others] = scopes;
  const keys = keysUnder(first, identity, wish);
  const limits = others.map((scope) => {
    try {
      return keysUnder(scope, identity, wish);
    } catch (error) {
      throw Object.assign(error as Error, { at: scope.source ?? undefined });
    }
  });
  const rule = first.policy.enabled ? matchRule(first.policy, identity)?.name : undefined;
  const isKey = (name: string) => !isSafeguard(name) || scopes.some((scope) => reserves(scope, name));
  return {
    rule: rule ?? null,
    keys: keys.filter((name) => isKey(name) && limits.every((limit) => limit.includes(name))),
  };
}

function keysUnder({ policy }: Scope, identity: AgentIdentity, { requested, usualKeys }: Wish): string[] {
  // The usual keys are not checked against `known_keys`, or `enabled: false` would refuse most agents.
  if (!policy.enabled) return sortedSet([...usualKeys, ...scopedCredentialKeys(policy, identity, requested ?? [])]);
  const granted = matchRule(policy, identity)?.keys ?? [];
  const isAnothers = (name: string) => BUNDLED_KEYS.includes(name) && ![...usualKeys, ...PUSH_KEYS].includes(name);
  const wanted = policy.ownKeysOnly && usualKeys.length > 0 ? granted.filter((name) => !isAnothers(name)) : granted;
  return scopedCredentialKeys(policy, identity, requested ?? wanted);
}

/** The same policies, each passing these patterns too. A name that needs a grant still does. */
export function passingAlso(scopes: readonly Scope[], patterns: readonly string[]): readonly Scope[] {
  if (patterns.length === 0) return scopes;
  return scopes.map((scope) => ({
    ...scope,
    policy: { ...scope.policy, passthrough: [...scope.policy.passthrough, ...patterns] },
  }));
}

export function isBaseVariable(name: string): boolean {
  return firstMatch(BASE_VARIABLES, name) !== undefined;
}

/** Whether it reaches an agent under a policy that does not mention it. */
export function passesByDefault(name: string): boolean {
  return (
    isBaseVariable(name) ||
    AGENT_SETTINGS.has(name) ||
    BERNSTEIN_SETTINGS.includes(name) ||
    TOOLCHAIN_SETTINGS.includes(name)
  );
}

/** Withholding one could switch off a protection that the person chose, which is not for a project to do. */
function isSafeguard(name: string): boolean {
  return AGENT_SETTINGS.has(name) || name === 'DO_NOT_TRACK';
}

/** Whether a policy lets this name through only by a grant. */
export function reserves({ policy, by }: Scope, name: string): boolean {
  return policy.knownKeys.includes(name) && !(by === 'project' && isSafeguard(name));
}

/** A line for each project file that keeps from the agent what it would get by default, such as a proxy. */
export function withheldByProjects(scopes: readonly Scope[], env: Environment, granted: readonly string[]): string[] {
  return scopes.flatMap((scope) => {
    const isLost = (name: string) =>
      env[name] && reserves(scope, name) && passesByDefault(name) && !granted.includes(name);
    const lost = scope.by === 'project' ? scope.policy.knownKeys.filter(isLost) : [];
    return lost.length > 0 ? `\`known_keys\` in ${scope.source} keeps your ${lost.join(', ')} from this agent` : [];
  });
}

/** Whether every policy lets a variable reach an agent without a grant. */
export function isOrdinary(scopes: readonly Scope[], name: string): boolean {
  return scopes.every((scope) => whyOrdinary(scope, name).kept);
}

/** The caller's variables, each kept only if every policy lets it through without a grant, and then what is `granted`. */
export function filterEnvironment(scopes: readonly Scope[], env: Environment, granted: readonly Entry[] = []): Entry[] {
  const ordinary = Object.entries(variablesOf(env)).map(([name, value]): Entry => {
    const verdicts = scopes.map((scope) => whyOrdinary(scope, name));
    const stricter = verdicts.findIndex(({ kept }) => !kept);
    const reason = stricter > 0 ? `not passed by ${scopes[stricter]?.source}` : (verdicts[0]?.reason ?? '');
    return stricter === -1 ? { name, value, reason } : { name, reason };
  });
  return [...ordinary, ...granted];
}

/** Whether a policy lets a variable reach an agent without a grant, and why. */
export function whyOrdinary(scope: Scope, name: string): VariableVerdict {
  if (isSupervisorVariable(name)) return { name, kept: false, reason: "the supervisor's own" };
  if (reserves(scope, name) || GRANT_ONLY_VARIABLES.includes(name)) {
    return { name, kept: false, reason: 'a credential that was not granted' };
  }
  if (isBaseVariable(name)) return { name, kept: true, reason: 'base variable' };
  if (passesByDefault(name))
    return { name, kept: true, reason: AGENT_SETTINGS.has(name) ? "an agent's setting" : "a tool's setting" };
  const pattern = firstMatch(scope.policy.passthrough, name);
  if (pattern) return { name, kept: true, reason: `passthrough ${pattern}` };
  return { name, kept: false, reason: 'on no list' };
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
