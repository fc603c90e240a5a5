import { type IncomingMessage, type RequestOptions, request as requestHttp } from 'node:http';
import { connect } from 'node:net';
import type { Call } from '../api/call.ts';
import type { NamedFiles } from '../api/dispatch.ts';
import { NAMED_FILE_HEADERS } from '../api/headers.ts';
import { ERROR_KINDS, errnoOf, errorFrom, messageOf, SupervisorError, UsageError } from '../common/errors.ts';
import type { CallOptions, Transport } from './client.ts';

const DEFAULT_TIMEOUT_MS = 120_000;

export function isUrl(address: string): boolean {
  return /^[a-z][a-z0-9+.-]*:\/\//i.test(address);
}

/** Talks to the supervisor at a socket's path or a URL, one connection to a call. `ca` replaces the usual authorities. */
export async function httpTransport(address: string, named: NamedFiles = {}, ca?: string): Promise<Transport> {
  const url = isUrl(address) ? parseUrl(address) : undefined;
  const request = url?.protocol === 'https:' ? (await import('node:https')).request : requestHttp;
  const target: RequestOptions & { ca?: string } = url
    ? { hostname: url.hostname.replace(/^\[|\]$/g, ''), port: url.port, ca, agent: false }
    : // With no agent at all, Node does not stop to work out a server name.
      { createConnection: () => connect(address) };
  const prefix = url?.pathname.replace(/\/$/, '') ?? '';

  const exchange = ({ method, url: path, token, body, signal, timeoutMs = DEFAULT_TIMEOUT_MS }: Call & CallOptions) =>
    new Promise<[IncomingMessage, string]>((resolve, reject) => {
      const payload = body && Buffer.from(JSON.stringify(body));
      const headers = { authorization: `Bearer ${token}`, ...bodyHeaders(payload), ...namedFileHeaders(named) };
      const outgoing = request({
        ...target,
        method,
        path: prefix + path,
        headers,
        signal,
        timeout: timeoutMs,
      });
      outgoing.on('error', reject).on('timeout', () => outgoing.destroy(new Error(`no answer within ${timeoutMs} ms`)));
      outgoing.on('response', (response) => {
        const chunks: Buffer[] = [];
        response.on('data', (chunk) => chunks.push(chunk)).on('error', reject);
        response.on('end', () => resolve([response, Buffer.concat(chunks).toString()]));
      });
      outgoing.end(payload);
    });

  return {
    async send(call) {
      const [response, text] = await exchange(call).catch((error) => Promise.reject(unreachable(address, error)));
      return answerOf(response, text, address);
    },
    close: async () => {},
  };
}

/** Tokens and the caller's environment cross this connection, so it is private or it is not made. */
function parseUrl(address: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url === undefined || url.username || url.password)
    throw new UsageError("the supervisor's address is not a plain URL");
  if (
    url.protocol === 'https:' ||
    (url.protocol === 'http:' && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname))
  )
    return url;
  throw new UsageError(`the supervisor's address \`${url.origin}\` must be https, or http on loopback`);
}

function bodyHeaders(payload: Buffer | undefined) {
  return payload && { 'content-type': 'application/json', 'content-length': payload.length };
}

function namedFileHeaders(named: NamedFiles): Record<string, string> {
  const headers = Object.entries(NAMED_FILE_HEADERS).flatMap(([file, header]) => {
    const path = named[file as keyof NamedFiles];
    return path === undefined ? [] : [[header, encodeURIComponent(path)]];
  });
  return Object.fromEntries(headers);
}

function answerOf({ statusCode, headers }: IncomingMessage, text: string, address: string): unknown {
  const answer = headers['content-type']?.startsWith('application/json') ? JSON.parse(text) : text;
  if (statusCode === 200) return answer;
  if (Object.hasOwn(ERROR_KINDS, answer?.error?.code)) throw errorFrom(answer.error);
  throw new SupervisorError('unavailable', `${address} answered ${statusCode}, and not as a supervisor does`);
}

function unreachable(address: string, cause: unknown): SupervisorError {
  const hint =
    errnoOf(cause) === 'EACCES'
      ? "only the supervisor's user and its `socket_group` may connect"
      : 'check that `serve` is running';
  return new SupervisorError('unavailable', `cannot reach the supervisor at ${address}: ${messageOf(cause)}`, {
    hint,
    cause,
  });
}
