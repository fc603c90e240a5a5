// The broker's part in a launch: where a session's requests may go, and what its agent gets in place of its model keys.

import type { Variables } from '../common/environment.ts';
import { RefusedError } from '../common/errors.ts';
import { attachBroker } from '../rules/adapters/attach.ts';
import { type Destination, type KeyHolder, planDestinations } from '../rules/adapters/destinations.ts';
import { MODEL_KEYS, PLACEHOLDER_VARIABLE, type ProviderUrls } from '../rules/adapters/providers.ts';
import type { DescribedCommand, Upstream } from '../rules/adapters/types.ts';
import type { AdmissionGates } from '../rules/admission/types.ts';
import type { Entry } from '../rules/credentials/scrub.ts';
import type { SecretReader } from '../secrets/reader.ts';
import type { SecretSource } from '../secrets/sources.ts';
import type { Session } from '../store/sessions.ts';
import { asProviderKey, openPlaceholder, type Seal, sealPlaceholder } from './placeholder.ts';

/** On the agents' port. A session's id and a service's follow. */
export const BROKER_PATH = '/broker/';

/** A shorter key is a local model's dummy, such as `x`, which any path may contain. */
const MIN_EMBEDDED_LENGTH = 20;

/** What the broker needs to serve a session. It holds no provider's key, and is dropped when the lease ends. */
export type BrokerGrant = {
  /** The policies that admitted the spawn. */
  gates: AdmissionGates;
  routes: readonly Destination[];
  seal: Seal;
};

type Sources = ReadonlyMap<string, SecretSource>;

export function brokerGrantOf(session: Session | undefined): BrokerGrant | undefined {
  return (session?.broker as BrokerGrant | null) ?? undefined;
}

/** What the command is described with. A sub-agent goes where its parent's keys go, and not to its parent's URL. */
export function brokerView(env: Variables, upstreams: ProviderUrls | undefined, parent: Session | undefined) {
  const inherited = brokerGrantOf(parent)?.routes.map(({ provider, upstream }) => [provider, upstream]);
  if (!inherited) return { env, upstreams };
  const isParents = ([name, value]: [string, string]) =>
    /_(BASE_URL|API_BASE|HOST)$/.test(name) && value.includes(BROKER_PATH);
  return {
    env: Object.fromEntries(Object.entries(env).filter((entry) => !isParents(entry))),
    upstreams: { ...upstreams, ...Object.fromEntries(inherited) } as ProviderUrls,
  };
}

export function destinationsFor(
  upstreams: readonly Upstream[],
  granted: readonly string[],
  { env, secrets, parent }: { env: Variables; secrets: Sources; parent: Session | undefined },
): Destination[] {
  const parents = brokerGrantOf(parent);
  if (parents === undefined) {
    const held = granted.filter((name) => secrets.has(name) || env[name]);
    const holders = new Map<string, KeyHolder>(held.map((name) => [name, secrets.has(name) ? 'supervisor' : 'caller']));
    return planDestinations(upstreams, holders);
  }
  const moved = upstreams.find(({ namedIn }) => namedIn);
  if (moved)
    throw new RefusedError(`a sub-agent calls its parent's upstream, not \`${moved.url}\`, from ${moved.namedIn}`);
  return parents.routes.filter(({ key }) => key === undefined || granted.includes(key.name));
}

/** So that a copy of one can be found. A command may ask for a passphrase, so none is run for a key that is not used. */
export async function modelKeysAtHand(sources: Sources, reader: SecretReader): Promise<Variables> {
  const readable = [...sources].filter(([name, { kind }]) => MODEL_KEYS.includes(name) && kind !== 'command');
  return Object.fromEntries(
    await Promise.all(readable.map(async ([name, source]) => [name, await reader.read(name, source).catch(() => '')])),
  );
}

interface Brokered {
  id: string;
  parent: Session | undefined;
  /** The caller's variables, and the supervisor's secrets. */
  env: Variables;
  secrets: Variables;
  command: DescribedCommand;
  destinations: readonly Destination[];
  httpUrl: string;
}

/** Takes every model key out of `filtered`, under whatever name, and points the agent at the broker with a placeholder. */
export function throughBroker(
  { id, parent, env, secrets, command, destinations, httpUrl }: Brokered,
  filtered: Variables,
) {
  const heldBy = (holder: KeyHolder, values: () => Variables): Variables =>
    Object.fromEntries(
      destinations.flatMap(({ key }) =>
        key?.holder === holder ? [[key.name, asProviderKey(key.name, values()[key.name])]] : [],
      ),
    );
  const carried = heldBy('caller', () => sentKeys(env, parent));
  const routed = { ...carried, ...heldBy('supervisor', () => secrets) };
  const { placeholder, seal } = sealPlaceholder(carried);
  const { argv, variables } = attachBroker(command, {
    urlOf: (provider) => `${httpUrl}${BROKER_PATH}${encodeURIComponent(id)}/${provider}`,
    placeholder,
    routed: destinations.map(({ provider }) => provider),
  });

  const holdsKey = containsKey([...Object.values(routed), ...MODEL_KEYS.flatMap((name) => [env[name], secrets[name]])]);
  const entries: Entry[] = [
    ...Object.entries(filtered).flatMap(([name, value]) =>
      holdsKey(value) ? { name, reason: 'it holds a model key, under the broker' } : [],
    ),
    ...Object.keys({ ...env, ...filtered, ...routed }).flatMap((name) =>
      MODEL_KEYS.includes(name) ? { name, reason: 'a model key, under the broker' } : [],
    ),
    ...Object.entries(variables).map(([name, value]) => ({
      name,
      value,
      reason: value === placeholder ? "the broker's placeholder" : 'set for the broker',
    })),
  ];
  return { argv, entries, seal };
}

/** Tells the values that hold one of these keys. */
export function containsKey(given: readonly (string | undefined)[]): (value: string) => boolean {
  const keys = given.flatMap((key) => key?.trim() || []);
  return (value) => keys.some((key) => (key.length < MIN_EMBEDDED_LENGTH ? value.trim() === key : value.includes(key)));
}

function sentKeys(env: Variables, parent: Session | undefined): Variables {
  const seal = brokerGrantOf(parent)?.seal;
  const keys = seal ? openPlaceholder(env[PLACEHOLDER_VARIABLE] ?? '', seal) : env;
  if (keys) return keys;
  throw new RefusedError(
    `a sub-agent's key comes from its parent's \`${PLACEHOLDER_VARIABLE}\`, which is missing or changed`,
  );
}
