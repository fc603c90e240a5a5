// Reads as much of a request's body as must be judged, and no more.
import type { IncomingMessage } from 'node:http';
import { RefusedError, SupervisorError } from '../../common/errors.ts';
import type { JsonObject } from '../../common/json.ts';
import { parseObject } from '../../common/json.ts';
import { FLUSH, pktLine, SectionReader, unreadablePush } from './pkt-line.ts';
import { type Push, readPush } from './push.ts';

/** Room for some eight thousand refs, or several of GitHub's longest comments. */
const MAX_BYTES = 1024 * 1024;

export async function readJson(stream: IncomingMessage): Promise<JsonObject> {
  const bytes = Buffer.allocUnsafe(MAX_BYTES);
  let size = 0;
  for await (const chunk of chunksOf(stream)) {
    if (size + chunk.length > MAX_BYTES) throw new SupervisorError('too_large', `the body is over ${MAX_BYTES} bytes`);
    size += chunk.copy(bytes, size);
  }
  const value = parseObject(bytes.toString('utf8', 0, size));
  if (value) return value;
  throw new RefusedError('the body is not one plain JSON object');
}

/** `start` is all that was read. The rest of the pack is still in `request`. */
export async function readCommands(request: IncomingMessage): Promise<Push & { start: Buffer }> {
  if (request.headers['content-encoding']) throw unreadablePush('it is compressed');
  const reader = new SectionReader(MAX_BYTES);
  for await (const chunk of chunksOf(request)) {
    const section = reader.take(chunk);
    if (!section) continue;
    const start = Buffer.concat([...section.lines.map(pktLine), FLUSH, section.rest]);
    return { ...readPush(section.lines), start };
  }
  throw unreadablePush('it ends too soon');
}

/** Leaving the loop early leaves the request open, so that it can still be answered. */
function chunksOf(stream: IncomingMessage): AsyncIterable<Buffer> {
  return stream.iterator({ destroyOnReturn: false });
}
