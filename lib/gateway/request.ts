import type { IncomingMessage } from 'node:http';
import { RefusedError, SupervisorError } from '../common/errors.ts';
import { MEBIBYTE, type Share } from './allowance.ts';
import type { ModelApi } from './apis.ts';
import { type Asked, readAsked } from './asked.ts';
import type { Service } from './services.ts';

/** A request that the broker relays, read whole. */
export interface ModelRequest {
  /** None for a model list. */
  models: readonly string[];
  body?: Buffer;
  /** Absent where the provider charges nothing. */
  paid?: { api: ModelApi; asked: Asked };
}

/** Twice what Anthropic's API takes. */
const MAX_BODY_BYTES = 64 * MEBIBYTE;
const JSON_TYPE = /^application\/json\s*(;\s*charset="?utf-8"?)?$/i;
const RESERVED_PARAMETER = /(^|\.)model$|^key$/iu;

/** `target` is the path and the query below the provider's base URL. */
export async function readRequest(
  request: IncomingMessage,
  service: Service,
  target: string,
  share: Share,
): Promise<ModelRequest> {
  const [path = '', ...query] = target.split('?');
  const call = request.method === 'POST' && service.calls.find((each) => each.path.test(path));
  if (!call && !(request.method === 'GET' && service.lists.test(path))) {
    throw new SupervisorError('not_found', 'the broker relays only inference, token counts and model lists');
  }
  const parameters = [...new URLSearchParams(query.join('?')).keys()];
  if (parameters.some((name) => RESERVED_PARAMETER.test(name)))
    throw new RefusedError('the broker takes neither a model nor a key in the query');
  share.take(0);
  if (!call) return { models: [] };

  // Read as a form, in another charset or once inflated, the same bytes could name another model.
  if (!JSON_TYPE.test(request.headers['content-type'] ?? '') || request.headers['content-encoding']) {
    throw new RefusedError('cannot tell which model this request calls: its body is not plain `application/json`');
  }
  const body = await readBody(request, share);
  const asked = await readAsked(body, call.api, call.path.exec(path)?.[1]);
  if (call.isStreamed) asked.delivery = 'stream';
  return { models: asked.models, body, paid: call.isFree ? undefined : { api: call.api, asked } };
}

/** Reads a body into one buffer, so that however it is cut up it holds no more memory than `share` has been charged. */
function readBody(request: IncomingMessage, share: Share): Buffer | Promise<Buffer> {
  // Its events are past, and waiting for them would keep the share for ever.
  if (request.destroyed) throw new Error('the agent has gone');
  const declared = Number(request.headers['content-length'] ?? 0);
  let body: Buffer = Buffer.alloc(0);
  let size = 0;
  const makeRoom = (needed: number) => {
    if (needed > MAX_BODY_BYTES)
      throw new SupervisorError('too_large', `the request is larger than ${MAX_BODY_BYTES} bytes`);
    const room = Math.min(Math.max(needed, 2 * body.length), MAX_BODY_BYTES);
    share.take(room - body.length);
    const larger = Buffer.allocUnsafe(room);
    body.copy(larger, 0, 0, size);
    body = larger;
  };

  // A small body comes with its headers, and need not wait for the stream's events.
  if (declared > 0 && request.readableLength === declared) {
    share.take(declared);
    return request.read();
  }
  makeRoom(declared);
  return new Promise((resolve, reject) => {
    const append = (chunk: Buffer) => {
      try {
        if (size + chunk.length > body.length) makeRoom(size + chunk.length);
        size += chunk.copy(body, size);
      } catch (error) {
        request.off('data', append);
        body = Buffer.alloc(0);
        reject(error);
      }
    };
    request.on('data', append).on('error', reject);
    request.on('end', () => resolve(body.subarray(0, size)));
  });
}
