import type { Environment } from '../../common/environment.ts';
import { checkFields, type FieldTypes } from '../../common/fields.ts';
import * as filter from '../../credentials/filter.ts';
import * as scope from '../../credentials/scope.ts';
import type { AgentIdentity, CredentialPolicy, ScopingSnapshot } from '../../credentials/types.ts';
import { credentialsFrom } from '../credential-file.ts';
import { documentOf } from './document.ts';

const POLICY: FieldTypes<CredentialPolicy> = {
  enabled: 'boolean',
  knownKeys: 'string[]',
  agents: 'Map',
  roles: 'Map',
  passthrough: 'string[]',
};

const IDENTITY: FieldTypes<AgentIdentity> = { agentId: 'string', role: 'string?' };

/**
 * Those of the requested keys that the agent may have, sorted. The storage scrub is a later stage.
 *
 * @throws UnknownCredentialKeyError for a name outside a non-empty `known_keys`, even when scoping is off.
 * @throws AgentNotScopedError when scoping is on and no rule covers the agent.
 */
export function scopedCredentialKeys(
  policy: CredentialPolicy,
  identity: AgentIdentity,
  requested: readonly string[],
): string[] {
  checkFields('the identity', identity, IDENTITY);
  checkFields('the arguments', { requested }, { requested: 'string[]' });
  return scope.scopedCredentialKeys(checkPolicy(policy, 'scopedCredentialKeys()'), identity, requested);
}

/** An agent's whole environment: the ordinary variables and those of `extraKeys` that it may have, scrubbed. */
export function buildFilteredEnv(
  policy: CredentialPolicy,
  options: AgentIdentity & { env: Environment; extraKeys?: readonly string[] },
): Record<string, string> {
  checkFields('the options', options, { ...IDENTITY, env: 'object', extraKeys: 'string[]?' });
  return filter.buildFilteredEnv(checkPolicy(policy, 'buildFilteredEnv()'), options);
}

/** What an agent would receive, against the credentials that `env` has loaded. It holds names only. */
export function explainPolicyForAgent(
  policy: CredentialPolicy,
  identity: AgentIdentity,
  env: Environment,
): ScopingSnapshot {
  checkFields('the identity', identity, IDENTITY);
  checkFields('the arguments', { env }, { env: 'object' });
  return scope.explainPolicyForAgent(checkPolicy(policy, 'explainPolicyForAgent()'), identity, env);
}

/** A policy need not come from `resolveDefaultPolicy`, so it is held to the rules of a file here. */
function checkPolicy(policy: CredentialPolicy, at: string): CredentialPolicy {
  const { enabled, knownKeys, agents, roles, passthrough } = checkFields('the policy', policy, POLICY);
  const rules = { agents: Object.fromEntries(agents), roles: Object.fromEntries(roles) };
  return credentialsFrom(documentOf('policy', { enabled, known_keys: knownKeys, passthrough, ...rules }, at)).policy;
}
