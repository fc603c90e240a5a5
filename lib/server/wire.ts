// The API's bytes: bearer tokens, JSON bodies, results and errors.
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { ERROR_KINDS, reportOf, SupervisorError, UsageError } from '../common/errors.ts';
import { turns } from '../system/turns.ts';
import { jsonPieces } from './answer.ts';
import type { Load } from './load.ts';

const JSON_TYPE = 'application/json';
const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE] = Buffer.from('"\\,[{');

/** In an agent's body. Parsing and checking cost by the value, far more than by the byte. */
const MAX_VALUES = 5000;

/** What a long answer holds while it waits: one piece, and the rows that have been read for the next. */
const BYTES_OF_A_LONG_ANSWER = 2 * 1024 * 1024;

/** Between the pieces of a long answer, or an agent that reads fast would have a whole core to itself. */
const AGENTS_PAUSE_MS = 10;

const pieceTurn = turns();

export function bearerToken({ headers }: IncomingMessage): string | undefined {
  return /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
}

/** An empty body reads as `{}`. One past a limit is refused without waiting for the rest. */
export function readJson(request: IncomingMessage, maxBytes: number, load?: Load): Promise<unknown> {
  return new Promise<Buffer>((resolve, reject) => {
    const tooLarge = (limit: string) =>
      new SupervisorError('too_large', `the request's body is past its limit of ${limit}`);
    if (Number(request.headers['content-length']) > maxBytes) throw tooLarge(`${maxBytes} bytes`);
    const chunks: Buffer[] = [];
    const countValues = valueCounter();
    let size = 0;
    const take = (chunk: Buffer) => {
      try {
        size += chunk.length;
        if (size > maxBytes) throw tooLarge(`${maxBytes} bytes`);
        load?.holdBody(chunk.length);
        if (load?.isAgents && countValues(chunk) > MAX_VALUES) throw tooLarge(`${MAX_VALUES} values`);
        chunks.push(chunk);
      } catch (error) {
        chunks.length = 0;
        request.off('data', take).resume();
        reject(error);
      }
    };
    request.on('data', take).on('error', reject);
    request.on('end', () => resolve(Buffer.concat(chunks.splice(0))));
  }).then(parseBody);
}

/** Gives the number of commas and opening brackets outside strings so far, each of which announces a value. */
function valueCounter(): (chunk: Buffer) => number {
  let count = 0;
  let isInString = false;
  let isEscaped = false;
  return (chunk) => {
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index];
      if (isEscaped) isEscaped = false;
      else if (byte === QUOTE) isInString = !isInString;
      else if (isInString) isEscaped = byte === BACKSLASH;
      else if (byte === COMMA || byte === BRACKET || byte === BRACE) count++;
    }
    return count;
  };
}

/** The parser's own message is dropped, since it quotes the text, which may be a secret. */
function parseBody(bytes: Buffer): unknown {
  try {
    return bytes.length === 0 ? {} : JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch {
    throw new UsageError("the request's body is not JSON in UTF-8");
  }
}

/** A long answer has no stated length, and each piece of it is made only when the caller has taken the one before. */
export async function sendAnswer(
  response: ServerResponse,
  answer: unknown,
  load: Load,
  beforeNextPiece: () => Promise<unknown>,
): Promise<void> {
  const count = (bytes: number) => (response.req.method === 'GET' ? load.hold(bytes) : load.add(bytes));
  if (typeof answer === 'string') {
    count(answer.length);
    return sendResult(response, answer);
  }
  for await (const { text, isLast } of jsonPieces(answer)) {
    if (!response.headersSent) {
      count(isLast ? Buffer.byteLength(text) : BYTES_OF_A_LONG_ANSWER);
      writeHead(response, 200, JSON_TYPE, isLast ? text : undefined);
    }
    if (isLast) return void response.end(text);
    if (!response.write(text)) await once(response, 'drain', { signal: load.signal });
    if (load.isAgents) await delay(AGENTS_PAUSE_MS);
    await pieceTurn();
    await beforeNextPiece();
  }
}

export function sendResult(response: ServerResponse, result: unknown, status = 200): void {
  const [type, text] =
    typeof result === 'string' ? ['text/plain; version=0.0.4', result] : [JSON_TYPE, JSON.stringify(result)];
  writeHead(response, status, type, text);
  response.end(text);
}

function writeHead(response: ServerResponse, status: number, type: string, whole: string | undefined): void {
  response.writeHead(status, {
    'content-type': `${type}; charset=utf-8`,
    ...(whole !== undefined && { 'content-length': Buffer.byteLength(whole) }),
    'cache-control': 'no-store',
  });
}

export function sendError(request: IncomingMessage, response: ServerResponse, error: unknown): void {
  if (response.headersSent) return void response.destroy();
  const report = reportOf(error);
  if (report.code === 'unauthenticated') response.setHeader('www-authenticate', 'Bearer');
  if (report.code === 'rate_limited') response.setHeader('retry-after', '1');
  // Closing on a caller that is still sending would reset the connection and lose this answer. Node discards the rest
  // of the body instead, for no longer than the request's time limit.
  if (!request.complete) response.shouldKeepAlive = true;
  sendResult(response, { error: report }, ERROR_KINDS[report.code].status);
}
