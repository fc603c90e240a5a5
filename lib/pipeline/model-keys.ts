// A project's files are not trusted with a model key: not under another name, and not at a host of their choosing.
import { MODEL_KEYS } from '../adapters/providers.ts';
import type { DescribedCommand } from '../adapters/types.ts';
import { projectEndpointRefusal, usualUpstream } from '../adapters/upstreams.ts';
import type { Variables } from '../common/environment.ts';
import type { JudgedSpawn } from './types.ts';

/** A shorter key is a local model's dummy, such as `x`, which any path may contain. */
const MIN_EMBEDDED_LENGTH = 20;

/** The names among `variables` that hold a model key: one of `routed`, or one that the project chose not to grant. */
export async function copiesOfModelKeys(spawn: JudgedSpawn, variables: Variables, routed: Variables) {
  const atHand = await Promise.all(MODEL_KEYS.map((name) => valuesAtHand(spawn, name)));
  const keys = [...Object.values(routed), ...atHand.flat()].flatMap((key) => key?.trim() || []);
  const holdsKey = (value: string) =>
    keys.some((key) => (key.length < MIN_EMBEDDED_LENGTH ? value.trim() === key : value.includes(key)));
  return Object.entries(variables).flatMap(([name, value]) => (holdsKey(value) ? name : []));
}

/** Without the broker it is the agent that would send `keys`. A sub-agent's are still the supervisor's. */
export function refuseProjectEndpoint({ policy }: JudgedSpawn, command: DescribedCommand, keys: readonly string[]) {
  const { secrets, upstreams } = policy.settings;
  const held = keys.find((name) => MODEL_KEYS.includes(name) && secrets.has(name));
  if (held === undefined || command.projectEndpointFor === undefined) return;
  const url = command.endpoint.value;
  if (command.projectEndpointFor.some((provider) => usualUpstream(provider, upstreams) === url.replace(/\/$/, '')))
    return;
  throw projectEndpointRefusal(`\`${held}\` is the supervisor's key, and is not sent`, url);
}

/** A command may ask for a passphrase, so none is run for a key that the spawn does not use. */
async function valuesAtHand({ request, policy, secrets }: JudgedSpawn, name: string) {
  const source = policy.settings.secrets.get(name);
  const held = source && source.kind !== 'command' ? await secrets.read(name, source).catch(() => '') : '';
  return [request.env[name], held];
}
