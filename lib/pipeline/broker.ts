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
import type { JudgedSpawn } from './types.ts';

/** On the agents' port. A session's id and a provider's follow. */
export const BROKER_PATH = '/broker/';

/** What the command is described with. A sub-agent goes where its parent's keys go, and not to its parent's URL. */
export function brokerView({ request, parent, policy }: JudgedSpawn): { env: Variables; upstreams?: ProviderUrls } {
  const { broker, upstreams } = policy.settings;
  const inherited = brokerGrantOf(parent)?.routes.map(({ provider, upstream }) => [provider, upstream]);
  if (!inherited) return { env: request.env, upstreams: broker || request.broker ? upstreams : undefined };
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
  const { placeholder, seal } = sealPlaceholder(await callerKeys(spawn, routes));
  const { argv, variables } = attachBroker(command, {
    urlOf: (provider) => `${httpUrl}${BROKER_PATH}${encodeURIComponent(spawn.id)}/${provider}`,
    placeholder,
    routed: routes.map(({ provider }) => provider),
  });
  spawn.account.note({ routes });

  const isModelKey = (name: string) => MODEL_KEYS.includes(name);
  const withheld = [
    ...Object.keys(spawn.request.env).filter(isModelKey),
    ...routes.flatMap(({ key }) => key?.name ?? []),
  ];
  const kept = Object.entries(filtered.variables).filter(([name]) => !isModelKey(name));
  return {
    argv,
    variables: { ...Object.fromEntries(kept), ...variables },
    keys: filtered.keys,
    verdicts: [
      ...filtered.verdicts,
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

/** A sub-agent gets only what its parent holds and sent: never a value from the supervisor. */
function holdersOf({ request, parent, policy }: JudgedSpawn, granted: readonly string[]): Map<string, KeyHolder> {
  const holders = new Map<string, KeyHolder>();
  for (const name of granted) {
    if (!parent && policy.settings.secrets.has(name)) holders.set(name, 'supervisor');
    else if (request.env[name] && (!parent || parent.keys.includes(name))) holders.set(name, 'caller');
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

/** The values that the placeholder must carry. The supervisor's own are read too, so that a failing source refuses now. */
async function callerKeys(spawn: JudgedSpawn, routes: readonly Route[]): Promise<Variables> {
  const carried: Record<string, string> = {};
  for (const { name, holder } of routes.flatMap(({ key }) => key ?? [])) {
    const source = holder === 'supervisor' && spawn.policy.settings.secrets.get(name);
    if (source) asProviderKey(name, await spawn.secrets.read(name, source));
    if (holder === 'caller') carried[name] = asProviderKey(name, sentKeys(spawn)[name]);
  }
  return carried;
}

function sentKeys({ request, parent }: JudgedSpawn): Variables {
  const seal = brokerGrantOf(parent)?.seal;
  const keys = seal ? openPlaceholder(request.env[PLACEHOLDER_VARIABLE] ?? '', seal) : request.env;
  if (keys) return keys;
  throw new RefusedError(
    `a sub-agent's key comes from its parent's \`${PLACEHOLDER_VARIABLE}\`, which is missing or changed`,
  );
}
