import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import type { Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
import { errnoOf, SupervisorError } from '../common/errors.ts';
import { KeyMask } from './key-mask.ts';

export interface Outgoing {
  upstream: string;
  /** The path and the query below `upstream`. */
  target: string;
  /** The agent's. Its credentials are dropped, and `credentials` go in their place. */
  headers: IncomingHttpHeaders;
  credentials: Record<string, string>;
  /** The key in `credentials`, which the answer must not show. Empty if there is none. */
  secret: string;
  /** Absent for a GET. */
  body?: Buffer;
}

/** Is told how a request fares, and sees each piece of the answer. */
export interface Watcher {
  wasSent: boolean;
  status: number | undefined;
  /** Whether the answer came to its own end. */
  hasEnded: boolean;
  read(chunk: Buffer): void;
}

const HOP_BY_HOP = ['connection', 'keep-alive', 'te', 'trailer', 'transfer-encoding', 'upgrade', 'proxy-connection'];
const NOT_SENT_BACK = new Set(HOP_BY_HOP);
const NOT_TRUE_UNPACKED = new Set([...HOP_BY_HOP, 'content-encoding', 'content-length']);
const NOT_SENT_ON = new Set([
  ...HOP_BY_HOP,
  ...['host', 'content-length', 'expect', 'x-http-method-override'],
  ...['authorization', 'proxy-authorization', 'x-api-key', 'x-goog-api-key', 'api-key'],
]);

/** For an upstream that compresses although it is asked not to. */
const UNPACKERS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/**
 * Sends one request and streams the answer back as it comes, at the agent's pace. Closing `response` cancels it.
 * Rejects when the upstream fails. An answer that had begun is cut, since half of one must not look whole.
 */
export async function relay(
  dispatcher: Dispatcher,
  outgoing: Outgoing,
  response: ServerResponse,
  watcher?: Watcher,
): Promise<void> {
  const { upstream, target, headers, credentials, secret, body } = outgoing;
  const { origin } = new URL(upstream);
  const options = {
    origin,
    path: upstream.slice(origin.length) + target,
    method: body ? 'POST' : 'GET',
    headers: Object.assign(without(headers, NOT_SENT_ON), credentials, { 'accept-encoding': 'identity' }),
    body,
    // A model may think for longer than any limit chosen here. The agent has its own, and cancels.
    headersTimeout: 0,
    bodyTimeout: 0,
  };
  return new Promise((resolve, reject) => {
    let answer: { write(chunk: Buffer): boolean; end(): void } | undefined;
    // After a proxy's 407, undici reports the error and then delivers the proxy's page all the same.
    let hasFailed = false;
    dispatcher.dispatch(options, {
      onRequestStart(controller) {
        const cancel = () => response.writableEnded || controller.abort(new Error('the agent has gone'));
        if (response.destroyed) cancel();
        else if (watcher) watcher.wasSent = true;
        response.on('close', cancel);
      },
      onResponseStart(controller, status, headers) {
        if (status < 200) return;
        if (watcher) watcher.status = status;
        const refuse = (why: string) => controller.abort(new SupervisorError('unavailable', `\`${upstream}\` ${why}`));
        // Passed back, a redirect would have the agent take its prompt to a host that no rule has judged.
        if (status >= 300 && status < 400 && headers.location) {
          return refuse('redirects, and the broker does not follow');
        }
        const encoding = String(headers['content-encoding'] || 'identity').toLowerCase();
        const unpacker = UNPACKERS.get(encoding)?.();
        if (encoding !== 'identity' && unpacker === undefined) {
          return refuse('answers in an encoding that the broker cannot search for the key');
        }
        const mask = new KeyMask(secret, status);
        response.writeHead(status, mask.headers(without(headers, unpacker ? NOT_TRUE_UNPACKED : NOT_SENT_BACK)));
        const write = (chunk: Buffer) => {
          watcher?.read(chunk);
          return response.write(mask.hide(chunk));
        };
        const end = () => {
          if (watcher) watcher.hasEnded = true;
          response.end(mask.rest());
        };
        answer = unpacker ?? { write, end };
        (unpacker ?? response).on('drain', () => controller.resume());
        response.on('close', () => (response.writableEnded ? resolve() : reject(new Error('the answer was cut'))));
        if (unpacker) {
          unpacker
            .on('data', (chunk) => write(chunk) || unpacker.pause())
            .on('end', end)
            .on('error', () => response.destroy());
          response.on('drain', () => unpacker.resume()).on('close', () => unpacker.destroy());
        }
        // Headers leave with the first chunk when that is already here, and otherwise do not wait for it.
        setImmediate(() => response.writableEnded || response.flushHeaders());
      },
      onResponseData(controller, chunk) {
        if (!hasFailed && answer?.write(chunk) === false) controller.pause();
      },
      onResponseEnd() {
        if (!hasFailed) answer?.end();
      },
      onResponseError(_controller, error) {
        hasFailed = true;
        if (response.headersSent) response.destroy();
        const why = `the broker's request to \`${upstream}\` failed (${errnoOf(error) ?? error.name})`;
        reject(error instanceof SupervisorError ? error : new SupervisorError('unavailable', why));
      },
    });
  });
}

function without(headers: IncomingHttpHeaders, dropped: ReadonlySet<string>): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !dropped.has(name)));
}
