import { readFileSync } from 'node:fs';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, PolicyError } from '../common/errors.ts';
import type { Settings } from '../policy/types.ts';
import { agentListener } from './agent-listener.ts';
import { answerWith } from './connections.ts';
import type { Api } from './handler.ts';
import { httpServer, listen, SERVER_OPTIONS } from './http.ts';

/** The listener for other machines. The settings allow it without TLS on loopback only. */
export async function listenOnNetwork(api: Api, { host, port, tls }: NonNullable<Settings['listen']>): Promise<Server> {
  const listener = agentListener(api, 'network');
  if (tls === undefined) return listen(httpServer(listener), { host, port });

  const { createServer } = await import('node:https');
  let server: Server;
  try {
    const identity = { cert: readFileSync(tls.cert), key: readFileSync(tls.key) };
    server = createServer({ ...SERVER_OPTIONS, handshakeTimeout: SERVER_OPTIONS.headersTimeout, ...identity });
  } catch (error) {
    throw new PolicyError(`cannot use the certificate and key of \`listen.tls\`: ${messageOf(error)}`);
  }
  return listen(answerWith(server, listener), { host, port });
}

export function urlOf(server: Server): string {
  const { address, family, port } = server.address() as AddressInfo;
  return `${'setSecureContext' in server ? 'https' : 'http'}://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
}
