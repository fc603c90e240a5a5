import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { ListenOptions } from 'node:net';
import { asSupervisorError, RefusedError, UsageError } from '../common/errors.ts';
import { isLoopback } from '../common/loopback.ts';
import type { NamedFiles } from '../protocol/call.ts';
import { NAMED_FILE_HEADERS } from '../protocol/call.ts';
import { authenticate } from '../sessions/access.ts';
import { type Answerer, answerWith } from './connections.ts';
import { auditIfRefusal, dispatchLazily } from './dispatch.ts';
import type { Api, Listener } from './handler.ts';
import { Load } from './load.ts';
import { bearerToken, readJson, sendAnswer, sendError } from './wire.ts';

/** A request must arrive promptly. Its answer may take as long as it needs. */
export const SERVER_OPTIONS = { headersTimeout: 10_000, requestTimeout: 30_000, connectionsCheckingInterval: 2000 };

const DRAIN_MS = 1000;

/** Answers some requests before the route table sees them, and says whether it did. */
export type Extension = (request: IncomingMessage, response: ServerResponse, load: Load) => Promise<boolean>;

export function apiListener(api: Api, listener: Listener, extension?: Extension): Answerer {
  return async (request, response) => {
    const load = new Load(response);
    const { signal } = load;
    try {
      await refuseBrowsers(api, request);
      if (await extension?.(request, response, load)) return;
      const { method = '', url = '' } = request;
      const [token, named] = [bearerToken(request), namedFiles(request)];
      const body = (maxBytes: number) => readJson(request, maxBytes, load);
      const answer = await dispatchLazily(api, { method, url, token, named, listener, signal, load, body });
      // A caller who reads slowly must not go on reading once its token has been revoked.
      await sendAnswer(response, answer, load, () => authenticate(api.supervisor, token));
    } catch (error) {
      if (asSupervisorError(error).code === 'failed' && !signal.aborted) api.supervisor.emit('fault', error);
      sendError(request, response, error);
    }
  };
}

export function httpServer(answer: Answerer): Server {
  return answerWith(createServer(SERVER_OPTIONS), answer);
}

export function listen(server: Server, options: ListenOptions): Promise<Server> {
  return new Promise((resolve, reject) => {
    server.once('error', reject).listen({ backlog: 4096, ...options }, () => resolve(server));
  });
}

/** Lets requests under way finish, for a moment. */
export function closeServer(server: Server, drainMs = DRAIN_MS): Promise<void> {
  const timer = setTimeout(() => server.closeAllConnections(), drainMs);
  return new Promise((resolve) => {
    server.close(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}

/** A web page can reach a loopback port, but cannot hide its Origin, nor the foreign Host of a rebound name. */
async function refuseBrowsers(api: Api, { headers, socket, method, url = '' }: IncomingMessage): Promise<void> {
  const isPlainTcp = socket.localPort !== undefined && !('encrypted' in socket);
  if (headers.origin === undefined && (isLoopback(headers.host ?? '') || !isPlainTcp)) return;
  const refusal = new RefusedError('requests with an Origin, or with a foreign Host, are refused');
  await auditIfRefusal(api, undefined, `${method} ${url.split('?')[0]}`, refusal);
  throw refusal;
}

function namedFiles({ headers }: IncomingMessage): NamedFiles {
  const read = (header: string) => {
    const value = headers[header];
    try {
      return typeof value === 'string' ? decodeURIComponent(value) : undefined;
    } catch {
      throw new UsageError(`the header \`${header}\` is not correctly percent-encoded`);
    }
  };
  return { config: read(NAMED_FILE_HEADERS.config), credentialPolicy: read(NAMED_FILE_HEADERS.credentialPolicy) };
}
