import * as z from 'zod/mini';
import type { Environment } from '../common/environment.ts';
import { validate } from '../common/validate.ts';
import { readCredentials } from '../policy/credential-chain.ts';
import { credentialsFrom } from '../policy/credential-file.ts';
import { locate } from '../policy/location.ts';
import type { ResolvedCredentialPolicy } from '../policy/types.ts';
import { filterEnvironment, grantKeys } from '../rules/credentials/filter.ts';
import { withoutProxyLogins } from '../rules/credentials/proxy.ts';
import * as scope from '../rules/credentials/scope.ts';
import { scrub } from '../rules/credentials/scrub.ts';
import type { AgentIdentity, CredentialPolicy, ScopingSnapshot } from '../rules/credentials/types.ts';
import { documentOf } from './document.ts';
import { environment } from './environment.ts';

const names = z.readonly(z.array(z.string()));
const rules = z.instanceof(Map);
const POLICY = z.strictObject({
  enabled: z.boolean(),
  knownKeys: names,
  agents: rules,
  roles: rules,
  passthrough: names,
  ownKeysOnly: z.optional(z.boolean()),
});
const IDENTITY = z.strictObject({ agentId: z.string(), role: z.optional(z.string()) });
const PLACE = z.strictObject({ workdir: z.optional(z.string()), env: z.optional(environment) });

export interface ResolveOptions {
  /** The project root. By default it is found from the current directory. */
  workdir?: string;
  /** Where opt-outs and paths are read. By default, `process.env`. */
  env?: Environment;
}

/**
 * Finds and reads a project's credential policy: an opt-out, else the file that `BERNSTEIN_CREDENTIAL_POLICY_PATH`
 * names, else the project's own, else the bundled one. It prints nothing: the lines to log are in `notices`.
 *
 * @throws PolicyError when the file that wins is broken, or the named one is missing.
 */
export function resolveDefaultPolicy(options: ResolveOptions = {}): ResolvedCredentialPolicy {
  const { workdir, env = process.env } = validate('the options', PLACE, options);
  return readCredentials(locate({ cwd: process.cwd(), env, workdir }));
}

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
  validate('the identity', IDENTITY, identity);
  validate('the arguments', z.strictObject({ requested: names }), { requested });
  return scope.scopedCredentialKeys(checkPolicy(policy, 'scopedCredentialKeys()'), identity, requested);
}

/**
 * An agent's whole environment: the ordinary variables and those of `extraKeys` that it may have, scrubbed. A proxy's URL
 * keeps its login only if it is one of those keys.
 */
export function buildFilteredEnv(
  policy: CredentialPolicy,
  options: AgentIdentity & { env: Environment; extraKeys?: readonly string[] },
): Record<string, string> {
  const shape = z.extend(IDENTITY, { env: environment, extraKeys: z.optional(names) });
  const { env, extraKeys = [], ...identity } = validate('the options', shape, options);
  const scopes = [{ policy: checkPolicy(policy, 'buildFilteredEnv()'), source: null, by: 'operator' }] as const;
  const { keys } = grantKeys(scopes, identity, { requested: extraKeys, usualKeys: [] });
  const granted = keys.flatMap((name) =>
    Object.hasOwn(env, name) ? { name, value: env[name], reason: 'granted', isKey: true } : [],
  );
  const entries = filterEnvironment(scopes, env, granted);
  return { ...scrub([...entries, ...withoutProxyLogins(entries)]).env };
}

/** What an agent would receive, against the credentials that `env` has loaded. It holds names only. */
export function explainPolicyForAgent(
  policy: CredentialPolicy,
  identity: AgentIdentity,
  env: Environment,
): ScopingSnapshot {
  validate('the identity', IDENTITY, identity);
  validate('the arguments', z.strictObject({ env: environment }), { env });
  return scope.explainPolicyForAgent(checkPolicy(policy, 'explainPolicyForAgent()'), identity, env);
}

/** A policy need not come from `resolveDefaultPolicy`, so it is held to the rules of a file here. */
function checkPolicy(policy: CredentialPolicy, at: string): CredentialPolicy {
  const { knownKeys, agents, roles, ownKeysOnly = false, ...rest } = validate('the policy', POLICY, policy);
  const lists = { agents: Object.fromEntries(agents), roles: Object.fromEntries(roles) };
  const file = { ...rest, own_keys_only: ownKeysOnly, known_keys: knownKeys, ...lists };
  return credentialsFrom(documentOf('policy', file, at)).policy;
}
