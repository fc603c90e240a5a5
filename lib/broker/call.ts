import type { IncomingMessage } from 'node:http';
import type { Provider } from '../adapters/providers.ts';
import { RefusedError, SupervisorError } from '../common/errors.ts';
import { APIS } from './apis.ts';
import { modelsOf } from './models.ts';

/** A request that the broker relays, read whole. */
export interface Call {
  /** None for a model list. */
  models: readonly string[];
  body?: Buffer;
}

/** Twice what Anthropic's API takes. */
const MAX_BODY_BYTES = 64 * 1024 * 1024;
const JSON_TYPE = /^application\/json\s*(;\s*charset="?utf-8"?)?$/i;
const RESERVED_PARAMETER = /(^|\.)model$|^key$/i;

/** `target` is the path and the query below the provider's base URL. */
export async function readCall(request: IncomingMessage, provider: Provider, target: string): Promise<Call> {
  const [path = '', ...query] = target.split('?');
  const call = request.method === 'POST' && APIS[provider].calls.exec(path);
  if (!call && !(request.method === 'GET' && APIS[provider].lists.test(path))) {
    throw new SupervisorError('not_found', 'the broker relays only inference, token counts and model lists');
  }
  const parameter = [...new URLSearchParams(query.join('?')).keys()].find((name) => RESERVED_PARAMETER.test(name));
  if (parameter) throw new RefusedError('the broker takes neither a model nor a key in the query');
  if (!call) return { models: [] };

  // Read as a form, in another charset or once inflated, the same bytes could name another model.
  if (!JSON_TYPE.test(request.headers['content-type'] ?? '') || request.headers['content-encoding']) {
    throw new RefusedError('cannot tell which model this request calls: its body is not plain `application/json`');
  }
  const body = await readBody(request);
  return { models: modelsOf(body, call[1]), body };
}

function readBody(request: IncomingMessage): Promise<Buffer> {
  const tooLarge = () => new SupervisorError('too_large', `the request is larger than ${MAX_BODY_BYTES} bytes`);
  if (Number(request.headers['content-length']) > MAX_BODY_BYTES) throw tooLarge();
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) chunks.push(chunk);
      else reject(tooLarge());
    });
    request.on('end', () => resolve(Buffer.concat(chunks))).on('error', reject);
  });
}
