// The broker's part in a spawn: which upstreams are described, and what the child gets in place of its model keys.
import { attachBroker } from '../adapters/attach.ts';
import { MODEL_KEYS, PLACEHOLDER_VARIABLE, type ProviderUrls } from '../adapters/providers.ts';
import { type KeyHolder, planRoutes, type Route } from '../adapters/routes.ts';
import type { Upstream } from '../adapters/types.ts';
import type { Variables } from '../common/environment.ts';
import { RefusedError } from '../common/errors.ts';
import { openPlaceholder, sealPlaceholder } from '../secrets/placeholder.ts';
import { asProviderKey } from '../secrets/provider-key.ts';
import { type BrokerGrant, brokerGrantOf } from '../store/broker-grant.ts';
import type { Granted } from './credentials.ts';
import type { DescribedSpawn } from './describe.ts';
import { copiesOfModelKeys } from './model-keys.ts';
import type { JudgedSpawn } from './types.ts';

/** On the agents' port. A session's id and a provider's follow. */
export const BROKER_PATH = '/broker/';

/** What the command is described with. A sub-agent goes where its parent's keys go, and not to its parent's URL. */
export function brokerView({ request, parent, policy }: JudgedSpawn): { env: Variables; upstreams?: ProviderUrls } {
  const { broker, upstreams } = policy.settings;
  const inherited = brokerGrantOf(parent)?.routes.map(({ provider, upstream }) => [provider, upstream]);
  if (!inherited) {
    if (!broker && !request.broker) return { env: request.env };
    if (!parent) return { env: request.env, upstreams };
    // With routes of its own, an agent could have the supervisor call any host, from outside the agent's sandbox.
    throw new RefusedError("a sub-agent runs under its parent's broker setting, and its parent is not brokered", {
      hint: 'launch the parent with --broker',
    });
  }
  const isParents = ([name, value]: [string, string]) => name.endsWith('_BASE_URL') && value.includes(BROKER_PATH);
  return {
    env: Object.fromEntries(Object.entries(request.env).filter((entry) => !isParents(entry))),
    upstreams: { ...upstreams, ...Object.fromEntries(inherited) },
  };
}

/** Takes every model key out of the child's environment, and points the child at the broker with a placeholder. */
export async function throughBroker(
  spawn: JudgedSpawn,
  { command, httpUrl }: DescribedSpawn,
  filtered: Granted,
  modelKeys: readonly string[],
): Promise<Granted> {
  const upstreams = command.upstreams ?? [];
  const parents = brokerGrantOf(spawn.parent);
  const routes = parents
    ? inheritRoutes(parents, upstreams, modelKeys)
    : planRoutes(upstreams, holdersOf(spawn, modelKeys));
  const carried = await keysHeldBy('caller', spawn, routes);
  // The supervisor's own are read now, so that a failing source refuses the spawn.
  const held = await keysHeldBy('supervisor', spawn, routes);
  const { placeholder, seal } = sealPlaceholder(carried);
  const { argv, variables } = attachBroker(command, {
    urlOf: (provider) => `${httpUrl}${BROKER_PATH}${encodeURIComponent(spawn.id)}/${provider}`,
    placeholder,
    routed: routes.map(({ provider }) => provider),
  });
  spawn.account.note({ routes });

  const copies = await copiesOfModelKeys(spawn, filtered.variables, { ...carried, ...held });
  const isModelKey = (name: string) => MODEL_KEYS.includes(name);
  const withheld = Object.keys({ ...spawn.request.env, ...carried, ...held }).filter(isModelKey);
  const kept = Object.entries(filtered.variables).filter(([name]) => !isModelKey(name) && !copies.includes(name));
  return {
    argv,
    variables: { ...Object.fromEntries(kept), ...variables },
    keys: filtered.keys.filter((name) => !copies.includes(name)),
    verdicts: [
      ...filtered.verdicts,
      ...copies.map((name) => ({ name, kept: false, reason: 'it holds a model key, under the broker' })),
      ...withheld.map((name) => ({ name, kept: false, reason: 'a model key, under the broker' })),
      ...Object.entries(variables).map(([name, value]) => ({
        name,
        kept: true,
        reason: value === placeholder ? "the broker's placeholder" : 'set for the broker',
      })),
    ],
    broker: { gates: spawn.policy.admission, routes, seal },
  };
}

function holdersOf({ request, policy }: JudgedSpawn, granted: readonly string[]): Map<string, KeyHolder> {
  const holders = new Map<string, KeyHolder>();
  for (const name of granted) {
    if (policy.settings.secrets.has(name)) holders.set(name, 'supervisor');
    else if (request.env[name]) holders.set(name, 'caller');
  }
  return holders;
}

function inheritRoutes(parent: BrokerGrant, upstreams: readonly Upstream[], granted: readonly string[]): Route[] {
  const moved = upstreams.find(({ namedIn }) => namedIn);
  if (moved) {
    throw new RefusedError(`a sub-agent calls its parent's upstream, not \`${moved.url}\`, from ${moved.namedIn}`);
  }
  return parent.routes.filter(({ key }) => key === undefined || granted.includes(key.name));
}

async function keysHeldBy(holder: KeyHolder, spawn: JudgedSpawn, routes: readonly Route[]): Promise<Variables> {
  const values: Record<string, string> = {};
  for (const { name } of routes.flatMap(({ key }) => (key?.holder === holder ? key : []))) {
    const source = holder === 'supervisor' && spawn.policy.settings.secrets.get(name);
    if (source) values[name] = asProviderKey(name, await spawn.secrets.read(name, source));
    if (holder === 'caller') values[name] = asProviderKey(name, sentKeys(spawn)[name]);
  }
  return values;
}

function sentKeys({ request, parent }: JudgedSpawn): Variables {
  const seal = brokerGrantOf(parent)?.seal;
  const keys = seal ? openPlaceholder(request.env[PLACEHOLDER_VARIABLE] ?? '', seal) : request.env;
  if (keys) return keys;
  throw new RefusedError(
    `a sub-agent's key comes from its parent's \`${PLACEHOLDER_VARIABLE}\`, which is missing or changed`,
  );
}
