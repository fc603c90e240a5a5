// What the runner needs in order to serve an agent's network, and the variables that point the agent at it.

import { randomBytes } from 'node:crypto';
import type { Variables } from '../common/environment.ts';
import { isLoopback } from '../common/loopback.ts';
import { modelHosts, PROVIDER_HOSTS } from '../rules/adapters/hosts.ts';
import { proxiesIn, withoutProxyLogins } from '../rules/credentials/proxy.ts';
import { type Entry, entriesOf, valuesOf } from '../rules/credentials/scrub.ts';
import { GITHUB_TOKENS } from '../rules/credentials/variables.ts';
import { authorityOf, destinationOfUrl } from '../rules/egress/host.ts';
import type { RuleSet } from '../rules/egress/types.ts';
import type { Backend } from '../sandbox/backends/backend.ts';
import { BACKENDS, backendOfTier } from '../sandbox/backends/index.ts';
import { proxyVariables, relayUrl } from '../sandbox/network/settings.ts';
import { isRelayable, upstreamsIn } from '../sandbox/network/upstream.ts';
import type { Grant } from './decide.ts';
import type { GithubPlan } from './github.ts';
import type { Spawn } from './spawn.ts';

export type NetworkPlan = {
  /** The operator's proxy variables, password and all. */
  upstream: Variables;
  /** Set when the agent is to find the runner's proxy on the host's loopback, by this password. */
  password?: string;
  /** Absent for an agent that is not confined, whose runner only adds the proxy's password. */
  egress?: EgressPlan;
  github?: GithubPlan;
};

export type EgressPlan = {
  /** The profile's rules and the stored hosts, which can change while the agent runs. */
  rules: RuleSet;
  stored: readonly string[];
  /** What the launch itself opens and closes. */
  given: Pick<RuleSet, 'allow' | 'deny'>;
  leasePorts: readonly number[];
  ports: readonly number[];
  adapter: string;
};

type Reach = { hubUrl: string; httpUrl: string; storedHosts: readonly string[] };
type Planned = { network?: NetworkPlan; entries: Entry[]; warnings: string[] };

const GITHUB_HOSTS = ['github.com', 'api.github.com', 'codeload.github.com', '*.githubusercontent.com'];

/** `entries` are the agent's variables so far, less those that the scrub will remove: rewritten, they would pass it. */
export function planNetwork(spawn: Spawn, grant: Grant, reach: Reach, entries: readonly Entry[]): Planned {
  const { sandbox, egress } = grant.profile;
  // Whatever a sub-agent is given, its parent had.
  if (!sandbox?.isIsolated && spawn.parent) return { entries: handedDown(spawn, grant, entries), warnings: [] };
  if (!sandbox?.isIsolated) return hidePasswords(entries, sandbox?.reachesLoopback !== false);
  const upstream = proxiesIn(entries);
  // A proxy that cannot be used refuses the launch.
  upstreamsIn(upstream);
  const given = givenHosts(spawn, grant);
  const leasePorts = new Set<number>();
  for (const to of [reach.hubUrl, reach.httpUrl].flatMap((url) => destinationOfUrl(url) ?? [])) {
    if (isLoopback(authorityOf(to))) leasePorts.add(to.port);
    else given.allow.push(authorityOf(to));
  }
  const plan: EgressPlan = {
    rules: egress.rules,
    stored: reach.storedHosts,
    given,
    leasePorts: [...leasePorts],
    ports: sandbox.ports,
    adapter: grant.subject.adapter,
  };
  return {
    network: { upstream, egress: plan, password: BACKENDS[sandbox.backend].takesProxy ? newPassword() : undefined },
    entries: [
      ...Object.keys(upstream).map((name) => ({ name, reason: "the runner's proxy stands in for it" })),
      ...entriesOf(proxyVariables(), "the runner's proxy"),
    ],
    warnings: [],
  };
}

/** The backend that the agent runs under, which may be its parent's. */
export function backendOver({ profile }: Grant): Backend | undefined {
  return backendOfTier(profile.tier.value);
}

function handedDown({ request }: Spawn, grant: Grant, entries: readonly Entry[]): Entry[] {
  const passed = valuesOf(entries);
  const needed = entriesOf(backendOver(grant)?.handsDown?.(request.env) ?? {}, "it leads to the sandbox's proxy");
  return needed.filter(({ name }) => passed[name] === undefined);
}

/** A tunnel to a provider takes anyone's key, so a brokered agent gets none. */
function givenHosts({ request }: Spawn, { subject, credentials: { keys, destinations } }: Grant) {
  const held = keys.flatMap(({ name, holder }) => (holder ? name : []));
  const rulesFor = (url: string) => [destinationOfUrl(url) ?? []].flat().map(authorityOf);
  return {
    allow: [
      ...(request.allow_hosts ?? []),
      ...(held.some((name) => GITHUB_TOKENS.includes(name)) ? GITHUB_HOSTS : []),
      ...(destinations ? [] : [...modelHosts(subject.adapter, held), ...rulesFor(subject.endpoint)]),
    ],
    deny: destinations ? [...PROVIDER_HOSTS, ...destinations.flatMap(({ upstream }) => rulesFor(upstream))] : [],
  };
}

/** The agent gets the runner's proxy in place of one with a password, or where that cannot be, no password. */
export function hidePasswords(entries: readonly Entry[], reachesLoopback: boolean): Planned {
  const upstream = proxiesIn(entries);
  const hidden = withoutProxyLogins(entries);
  const relayed = hidden.filter(({ name }) => reachesLoopback && isRelayable(upstream[name] ?? ''));
  const stripped = hidden.filter((entry) => !relayed.includes(entry));
  const password = relayed.length > 0 ? newPassword() : undefined;
  const usable = Object.entries(upstream).filter(([name, value]) => /^no_proxy$/i.test(name) || isRelayable(value));
  return {
    network: password === undefined ? undefined : { upstream: Object.fromEntries(usable), password },
    entries: [
      ...relayed.map(({ name }) => ({ name, value: relayUrl(password ?? ''), reason: 'the runner adds its password' })),
      ...stripped,
    ],
    warnings: stripped.map(
      ({ name }) =>
        `the agent gets \`${name}\` without its password, which the runner cannot add here; to pass it whole, list it in \`known_keys\` and grant it`,
    ),
  };
}

function newPassword(): string {
  return randomBytes(24).toString('hex');
}
