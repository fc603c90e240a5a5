// The agent's environment is built here, once, as entries with a reason each. The scrub comes last.

import type { Variables } from '../common/environment.ts';
import { RefusedError, UsageError } from '../common/errors.ts';
import type { GithubGrant } from '../gateway/github/grant.ts';
import { type BrokerGrant, throughBroker } from '../gateway/grant.ts';
import type { PolicyInForce } from '../policy/in-force.ts';
import { attachTaskTools } from '../rules/adapters/attach.ts';
import { filterEnvironment, passingAlso, reserves } from '../rules/credentials/filter.ts';
import { type Entry, entriesOf, type OpensDatabase, scrubEntries, valuesOf } from '../rules/credentials/scrub.ts';
import { BACKENDS } from '../sandbox/backends/index.ts';
import type { SandboxProfile } from '../sandbox/types.ts';
import type { Grant } from './decide.ts';
import { throughGateway } from './github.ts';
import { backendOver, type NetworkPlan, planNetwork } from './network.ts';
import type { Spawn } from './spawn.ts';

/** What had to be fetched, opened or made once the spawn was granted. */
export interface Supplies {
  /** The supervisor's own secrets, by name. */
  secrets: Variables;
  /** Where the agent will find the supervisor, and the same over HTTP. */
  hubUrl: string;
  httpUrl: string;
  leaseToken: string;
  /** What the operator has allowed for this role. */
  storedHosts: readonly string[];
  /** The project's repositories on GitHub, where the rules depend on them. */
  remotes: readonly string[];
  opensDatabase?: OpensDatabase;
}

export type Built = {
  argv: readonly string[];
  entries: Entry[];
  broker?: BrokerGrant;
  github?: GithubGrant;
  network?: NetworkPlan;
  networkWarnings: string[];
};

/** Of several entries with one name, the last counts. */
export function buildEnvironment(
  spawn: Spawn,
  policy: Pick<PolicyInForce, 'admission' | 'scopes' | 'settings'>,
  grant: Grant,
  supplies: Supplies,
): Built {
  const { request, id } = spawn;
  const { destinations, github: choice } = grant.credentials;
  const command = request.task_tools ? attachTaskTools(grant.command, supplies.httpUrl) : grant.command;
  const filtered = filteredEntries(request.env, policy, grant, supplies.secrets);
  requireAsJudged(grant, valuesOf(filtered));
  const kept = scrubEntries(filtered, supplies.opensDatabase);
  const { network, entries: proxied, warnings: networkWarnings } = planNetwork(spawn, grant, supplies, kept);
  filtered.push(...proxied);
  if (!network?.egress && !backendOver(grant)?.takesProxy && (destinations || request.task_tools))
    filtered.push(...bypassProxy(valuesOf(filtered), supplies.httpUrl));
  const github =
    choice &&
    throughGateway(spawn, grant.profile.github, choice, {
      remotes: supplies.remotes,
      upstreams: policy.settings.upstreams,
      variables: valuesOf(filtered),
    });
  filtered.push(...(github?.entries ?? []));
  const brokered =
    destinations &&
    throughBroker({ ...spawn, ...supplies, env: request.env, command, destinations }, valuesOf(filtered));
  const lease = {
    BERNSTEIN_SESSION_ID: id,
    BERNSTEIN_TASK_ID: grant.taskId,
    BERNSTEIN_HUB_URL: supplies.hubUrl,
    BERNSTEIN_LEASE_TOKEN: supplies.leaseToken,
  };
  const entries = [...filtered, ...(brokered?.entries ?? [])];
  requireText(valuesOf(entries));
  const { sandbox } = grant.profile;
  return {
    argv: brokered?.argv ?? command.argv,
    entries: [
      ...entries,
      ...(sandbox ? sandboxEntries(sandbox, valuesOf(entries)) : []),
      ...entriesOf(lease, 'the lease'),
    ],
    network: network && { ...network, github: github?.plan },
    github: github?.grant,
    networkWarnings,
    broker: brokered && { gates: policy.admission, routes: destinations, seal: brokered.seal },
  };
}

function filteredEntries(
  env: Variables,
  { scopes, settings }: Pick<PolicyInForce, 'scopes' | 'settings'>,
  { command, credentials, profile }: Grant,
  secrets: Variables,
): Entry[] {
  // Embedded, the supervisor's environment is the caller's. What a source reads there is no ordinary variable:
  // it leaves only by a grant, of the secret's name or of the variable's own.
  const sourced = [...settings.secrets.values()].flatMap((source) =>
    source.kind === 'env' && Object.hasOwn(env, source.variable) ? source.variable : [],
  );
  const isCredential = (name: string) => sourced.includes(name) || scopes.some((scope) => reserves(scope, name));
  return filterEnvironment(passingAlso(scopes, Object.values(profile.passthrough).flat()), env, [
    ...sourced.map((name) => ({ name, reason: 'a secret source reads it' })),
    ...Object.entries(command.variables).flatMap(([name, value]) =>
      isCredential(name) ? [] : { name, value, reason: "an agent's setting" },
    ),
    ...credentials.keys.map(({ name, holder, reason }) => ({
      name,
      value: holder && (holder === 'caller' ? env : secrets)[name],
      reason,
      isKey: true,
    })),
  ]);
}

function sandboxEntries(sandbox: SandboxProfile, variables: Variables): Entry[] {
  const dropped = Object.keys(variables).filter((name) => BACKENDS[sandbox.backend].drops?.(name));
  return dropped.map((name) => ({ name, reason: 'it means nothing in the sandbox' }));
}

/** A credential policy may list a variable that carries the model or the endpoint, and so drop it or replace it. */
function requireAsJudged({ command }: Grant, variables: Variables): void {
  const changed = command.decisive.find((name) => (variables[name] ?? '') !== (command.variables[name] ?? ''));
  if (changed === undefined) return;
  throw new RefusedError(`the credential policy would change \`${changed}\`, and with it what admission has judged`, {
    hint: `take \`${changed}\` out of \`known_keys\`, or grant it and set it only in the caller's environment`,
  });
}

/** A lone surrogate, which is how a client sends bytes that are not UTF-8, would reach the agent as U+FFFD. */
function requireText(variables: Variables): void {
  const [name] = Object.entries(variables).find(([, value]) => /\p{Cs}/u.test(value)) ?? [];
  if (name === undefined) return;
  throw new UsageError(`the variable \`${name}\` is not valid UTF-8, so it cannot be passed on unchanged`, {
    hint: 'unset it, or set it anew',
  });
}

/** Keeps the agent's requests to `url` away from any proxy that it has been given. */
function bypassProxy(variables: Variables, url: string): Entry[] {
  const hasProxy = Object.keys(variables).some((name) => /^(https?|all)_proxy$/i.test(name) && variables[name]);
  if (!hasProxy || !/^http:/i.test(url)) return [];
  const { NO_PROXY, no_proxy } = variables;
  return Object.entries({ NO_PROXY: NO_PROXY || no_proxy, no_proxy: no_proxy || NO_PROXY }).map(([name, list]) => ({
    name,
    value: list === '*' ? list : [list || [], new URL(url).hostname].flat().join(','),
    reason: 'base variable',
  }));
}
