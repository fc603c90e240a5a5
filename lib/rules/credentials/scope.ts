import { type Environment, variablesOf } from '../../common/environment.ts';
import { fnmatch } from '../../common/fnmatch.ts';
import { AgentNotScopedError, UnknownCredentialKeyError } from './errors.ts';
import { isStorageKey } from './scrub.ts';
import type { AgentIdentity, CredentialPolicy, CredentialRule, ScopingSnapshot } from './types.ts';
import { GRANT_ONLY_VARIABLES, isSupervisorVariable } from './variables.ts';

/** The policy after an opt-out, or when none was found: an agent gets the keys that are requested for it. */
export const DISABLED_POLICY: CredentialPolicy = {
  enabled: false,
  knownKeys: [],
  agents: new Map(),
  roles: new Map(),
  passthrough: [],
};

/** The exact id, else the first glob in code-point order, else the role. One rule decides: rules never add up. */
export function matchRule(
  { agents, roles }: CredentialPolicy,
  { agentId, role }: AgentIdentity,
): CredentialRule | undefined {
  const id = agents.has(agentId) ? agentId : firstGlob([...agents.keys()], agentId);
  if (id !== undefined) return { name: `agents.${id}`, keys: agents.get(id) ?? [] };
  const keys = role === undefined ? undefined : roles.get(role);
  return keys && { name: `roles.${role}`, keys };
}

/** Those of the requested keys that the agent may have, sorted. A name outside `known_keys` is refused even when scoping is off. */
export function scopedCredentialKeys(
  policy: CredentialPolicy,
  identity: AgentIdentity,
  requested: readonly string[],
): string[] {
  const { enabled, knownKeys } = policy;
  const unknown = knownKeys.length > 0 ? requested.find((key) => !knownKeys.includes(key)) : undefined;
  if (unknown !== undefined) throw new UnknownCredentialKeyError(unknown, knownKeys);
  const granted = enabled ? matchRule(policy, identity)?.keys : requested;
  if (!granted) throw new AgentNotScopedError(identity, [...policy.roles.keys()]);
  return sortedSet(requested.filter((key) => granted.includes(key) && !isSupervisorVariable(key)));
}

/** What an agent would receive, against the credentials that `env` has loaded. It holds names only. */
export function explainPolicyForAgent(
  policy: CredentialPolicy,
  identity: AgentIdentity,
  env: Environment,
): ScopingSnapshot {
  const rule = policy.enabled ? matchRule(policy, identity) : undefined;
  const declared = new Set([policy.knownKeys, ...policy.agents.values(), ...policy.roles.values()].flat());
  const isCredential = (name: string) =>
    declared.has(name) || isStorageKey(name) || GRANT_ONLY_VARIABLES.includes(name);
  const loaded = Object.keys(variablesOf(env)).filter(isCredential);
  const granted = policy.enabled ? (rule?.keys ?? []) : loaded.filter((name) => declared.has(name));
  const allowed = sortedSet(granted.filter((name) => !isStorageKey(name) && !isSupervisorVariable(name)));
  return {
    enabled: policy.enabled,
    agent_id: identity.agentId,
    role: identity.role ?? null,
    rule: rule?.name ?? null,
    allowed,
    stripped: sortedSet(loaded.filter((name) => !allowed.includes(name))),
    missing: allowed.filter((name) => !loaded.includes(name)),
  };
}

export function sortedSet(names: readonly string[]): string[] {
  return [...new Set(names)].sort();
}

/** UTF-8 bytes sort by code point; JavaScript's own order, by UTF-16 unit, does not. */
function firstGlob(globs: readonly string[], agentId: string): string | undefined {
  return globs
    .filter((glob) => fnmatch(glob, agentId))
    .sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)))
    .at(0);
}
