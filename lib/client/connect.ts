import { resolve } from 'node:path';
import { isAgent } from '../common/environment.ts';
import { SupervisorError } from '../common/errors.ts';
import { installedService } from '../deploy/installed.ts';
import { type LocateOptions, type Location, locate, refuseEmpty } from '../policy/location.ts';
import type { NamedFiles } from '../protocol/call.ts';
import { findRunning, isOwnSocket } from '../protocol/server-file.ts';
import { readOperatorToken } from '../store/state-directory.ts';
import { packageVersion } from '../system/package.ts';
import { Client } from './client.ts';
import { httpTransport, isUrl } from './http.ts';
import { urgently } from './urgent.ts';

export interface ConnectOptions extends LocateOptions {
  /** A socket's path or a URL. */
  server?: string;
  /** Fail, rather than embed a supervisor, when none is running. */
  runningOnly?: boolean;
  /** Bear a silent `serve` for seconds only. The operator then goes on without it, so this is only for taking rights away. */
  isUrgent?: boolean;
  /** Hears of what an embedded supervisor could not record, and of a `serve` that is suspended. */
  onFault?(error: unknown): void;
}

/** How a guard finds the supervisor. An embedded one's environment is left out, since it holds secrets. */
export type Directions = { address: string } | { location: Omit<Location, 'env'>; home: string | undefined };

export interface Connection {
  client: Client;
  /** Where the supervisor is, unless it is embedded. */
  address: string | undefined;
  /** Set when the caller is the operator, by the token that it found there. */
  stateDir: string | undefined;
  directions: Directions;
}

/** Finds the supervisor that this caller must use: the one it names, the project's running one, or else an embedded one. */
export async function connect(options: ConnectOptions): Promise<Connection> {
  const { env, cwd } = options;
  const location = locate(options);
  const ownToken = env.BERNSTEIN_LEASE_TOKEN ?? env.BERNSTEIN_SUPERVISOR_TOKEN;
  const given =
    refuseEmpty('--server', options.server) ??
    ((isAgent(env) && env.BERNSTEIN_HUB_URL) || env.BERNSTEIN_SUPERVISOR_URL || undefined);
  const running = given === undefined ? await findRunning(location.stateDir) : undefined;
  const address = given === undefined ? running?.socket : isUrl(given) ? given : resolve(cwd, given);
  if (running?.suspendedPid && !options.isUrgent) {
    const message = `waiting for \`serve\`, which is suspended; resume it with \`fg\` or \`kill -CONT ${running.suspendedPid}\``;
    options.onFault?.(new SupervisorError('unavailable', message));
  }

  let transport =
    address === undefined
      ? await embedIfAllowed(location, options)
      : await httpTransport(address, namedFiles(location));
  if (running && running.version !== packageVersion())
    transport = (await import('./older-serve.ts')).mindingAge(transport, running.version);
  if (address !== undefined && options.isUrgent)
    transport = urgently(
      transport,
      running && ownToken === undefined ? () => embedBeside(location, options) : undefined,
    );
  const token = ownToken?.trim() ?? operatorToken(location, address);
  const stateDir = ownToken === undefined ? location.stateDir : undefined;
  return { client: new Client(transport, token), address, stateDir, directions: directionsTo(address, location) };
}

function directionsTo(address: string | undefined, { env, ...location }: Location): Directions {
  return address === undefined ? { location, home: env.HOME } : { address };
}

async function embedIfAllowed(location: Location, { runningOnly, onFault = () => {} }: ConnectOptions) {
  const notRunning = (hint: string) =>
    new SupervisorError('unavailable', `no supervisor is running for ${location.root}`, { hint });
  const service = installedService(location);
  if (service) throw notRunning(`start the service that ${service} defines; other users reach it with --server`);
  if (runningOnly) throw notRunning('start one with `bernstein-supervisor serve`');

  const { readSettings } = await import('../policy/settings-file.ts');
  if (readSettings(location).requireServer)
    throw notRunning('the settings say `require_server: true`: start `bernstein-supervisor serve`');
  const { embed } = await import('../server/embedded.ts');
  return embed(location, onFault);
}

async function embedBeside(location: Location, { onFault = () => {} }: ConnectOptions) {
  onFault(new SupervisorError('unavailable', '`serve` does not answer, and may be suspended; going on without it'));
  const { embed } = await import('../server/embedded.ts');
  return embed(location, onFault, { isBesideServe: true });
}

/** It is sent only to a socket of this user's own, and never to a URL. */
function operatorToken({ stateDir, root }: Location, address: string | undefined): string {
  const token = address === undefined || isOwnSocket(address) ? readOperatorToken(stateDir) : undefined;
  if (token) return token;
  throw new SupervisorError('unavailable', `found no supervisor of this user's for ${root} at ${address}`, {
    hint: "check the address and --workdir; for anyone else's supervisor, set BERNSTEIN_SUPERVISOR_TOKEN",
  });
}

function namedFiles({ settingsNamed, settingsPath, credentialPolicyPath }: Location): NamedFiles {
  return { config: settingsNamed ? settingsPath : undefined, credentialPolicy: credentialPolicyPath };
}
