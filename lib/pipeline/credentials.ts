import { secretResource } from '../acl/resource.ts';
import { MODEL_KEYS } from '../adapters/providers.ts';
import type { Variables } from '../common/environment.ts';
import { RefusedError } from '../common/errors.ts';
import { grantKeys, ordinaryVariables, whyOrdinary } from '../credentials/filter.ts';
import type { VariableVerdict } from '../credentials/types.ts';
import { isSupervisorVariable } from '../credentials/variables.ts';
import type { BrokerGrant } from '../store/broker-grant.ts';
import { throughBroker } from './broker.ts';
import type { DescribedSpawn } from './describe.ts';
import { bypassProxy } from './http-reach.ts';
import { refuseProjectEndpoint } from './model-keys.ts';
import type { JudgedSpawn } from './types.ts';

export interface Granted {
  argv: readonly string[];
  /** The child's environment so far: it started empty. */
  variables: Variables;
  /** The names among them that are keys. */
  keys: readonly string[];
  /** What became of each name that the caller had or the rule granted. A later verdict replaces an earlier one. */
  verdicts: readonly VariableVerdict[];
  /** Set under the broker. It stays with the supervisor. */
  broker?: BrokerGrant;
}

type Key = { name: string; value: string | undefined; reason: string };

/** Stage 3: the caller's ordinary variables, the adapter's settings, and the keys that the agent's rule grants. */
export async function filterCredentials(spawn: JudgedSpawn, described: DescribedSpawn): Promise<Granted> {
  const { request, account, agentId, role } = spawn;
  const { policy, offBecause } = spawn.policy.credentials;
  const { usualKeys, upstreams } = described.command;
  const grant = grantKeys(policy, { agentId, role }, { requested: request.keys, usualKeys });
  const brokered = upstreams ? grant.keys.filter((name) => MODEL_KEYS.includes(name)) : [];
  const handed = grant.keys.filter((name) => !brokered.includes(name));
  const keys = await Promise.all(handed.map((name) => findKey(spawn, name, grant.rule ?? 'scoping being off')));
  const filtered = environmentOf(spawn, described, keys);
  requireAsJudged(described, filtered);
  refuseProjectEndpoint(spawn, described.command, filtered.keys);
  const granted = upstreams ? await throughBroker(spawn, described, filtered, brokered) : filtered;

  if (offBecause !== undefined) account.warn('credentials', `credential scoping is off: ${offBecause}`);
  else account.pass('credentials', describeGrant(grant, request.keys));
  return granted;
}

/** A credential policy may list a variable that carries the model or the endpoint, and so drop it or replace it. */
function requireAsJudged({ command }: DescribedSpawn, { variables }: Granted): void {
  const changed = command.decisive.find((name) => (variables[name] ?? '') !== (command.variables[name] ?? ''));
  if (changed === undefined) return;
  throw new RefusedError(`the credential policy would change \`${changed}\`, and with it what admission has judged`, {
    hint: `take \`${changed}\` out of \`known_keys\`, or grant it and set it only in the caller's environment`,
  });
}

function describeGrant({ rule, keys }: ReturnType<typeof grantKeys>, requested: readonly string[] = []): string {
  const withheld = requested.filter((name) => !keys.includes(name));
  return `${rule} grants ${keys.join(', ') || 'no key'}${withheld.length > 0 ? `, but not ${withheld.join(', ')}` : ''}`;
}

function environmentOf(spawn: JudgedSpawn, { command, httpUrl }: DescribedSpawn, keys: readonly Key[]): Granted {
  const { env } = spawn.request;
  const { policy } = spawn.policy.credentials;
  // Embedded, the supervisor's environment is the caller's. What a source reads there is no ordinary variable:
  // it leaves only by a grant, of the secret's name or of the variable's own.
  const sources = [...spawn.policy.settings.secrets.values()];
  const isSource = (name: string) => sources.some((source) => source.kind === 'env' && source.variable === name);
  const ordinary = ordinaryVariables(
    policy,
    Object.fromEntries(Object.entries(env).filter(([name]) => !isSource(name))),
  );
  const bypass = httpUrl ? bypassProxy(ordinary, httpUrl) : {};
  const settings = Object.entries(command.variables).filter(
    ([name]) => !policy.knownKeys.includes(name) && !isSource(name),
  );
  const held = keys.flatMap(({ name, value }) => (value === undefined ? [] : [[name, value] as const]));
  return {
    argv: command.argv,
    variables: { ...ordinary, ...bypass, ...Object.fromEntries([...settings, ...held]) },
    keys: held.map(([name]) => name),
    verdicts: [
      ...Object.keys({ ...env, ...bypass }).map((name) => whyOrdinary(policy, name)),
      ...Object.keys(env)
        .filter(isSource)
        .map((name) => ({ name, kept: false, reason: 'a secret source reads it' })),
      ...settings.map(([name]) => ({ name, kept: true, reason: `a setting of ${command.adapter.value}` })),
      ...keys.map(({ name, value, reason }) => ({ name, kept: value !== undefined, reason })),
    ],
  };
}

/** A sub-agent gets only what its parent holds and sent: never a value from the supervisor. */
async function findKey(spawn: JudgedSpawn, name: string, rule: string): Promise<Key> {
  const { request, parent, policy } = spawn;
  if (isSupervisorVariable(name)) return { name, value: undefined, reason: "the supervisor's own" };
  if (parent && !parent.keys.includes(name)) return { name, value: undefined, reason: 'not held by its parent' };

  const source = parent ? undefined : policy.settings.secrets.get(name);
  if (source) {
    requireRightToSecret(spawn, name);
    return { name, value: await spawn.secrets.read(name, source), reason: `granted by ${rule}, from the supervisor` };
  }
  const value = Object.hasOwn(request.env, name) ? request.env[name] : undefined;
  return { name, value, reason: `granted by ${rule}${value === undefined ? ', but set nowhere' : ''}` };
}

/** The plan passes through the caller's hands. */
function requireRightToSecret({ acl, caller }: JudgedSpawn, name: string): void {
  const { allowed, resource, reason } = acl.check(caller.principal, secretResource(name), 'read');
  if (allowed) return;
  throw new RefusedError(
    `${caller.principal} lacks \`read\` on ${resource}, which this launch would hand it: ${reason}`,
    {
      hint: 'use --broker, or name the keys you need with --key',
    },
  );
}
