import type { IncomingMessage, ServerResponse } from 'node:http';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { asSupervisorError, RefusedError, SupervisorError } from '../../common/errors.ts';
import { type Call, callOf } from '../../protocol/call.ts';
import { turns } from '../../system/turns.ts';
import { auditIfRefusal, dispatch, identify, MAX_BODY_BYTES } from '../dispatch.ts';
import type { Api, Listener } from '../handler.ts';
import type { Load } from '../load.ts';
import { bearerToken, readJson } from '../wire.ts';
import { taskTools } from './task-tools.ts';

const MAX_BATCH = 16;

/** The SDK starts all the calls of a batch at once. */
const callTurn = turns();

/** MCP over HTTP, with no MCP session: each request stands alone and shows its lease token anew. */
export async function answerMcp(
  api: Api,
  listener: Listener,
  request: IncomingMessage,
  response: ServerResponse,
  load: Load,
): Promise<void> {
  const token = bearerToken(request);
  const task = await ownTask(api, { token, listener, load }).catch(async (error) => {
    await auditIfRefusal(api, undefined, `${request.method} /mcp`, asSupervisorError(error));
    throw error;
  });
  if (request.method !== 'POST') return void response.writeHead(405, { allow: 'POST' }).end();

  const message = await readJson(request, MAX_BODY_BYTES, load);
  if (Array.isArray(message) && message.length > MAX_BATCH)
    throw new SupervisorError('too_large', `a batch is past its limit of ${MAX_BATCH} messages`);
  const run = async ({ method, url, body }: Call) => {
    const answer = await dispatch(api, { method, url, token, listener, signal: load.signal, body: async () => body });
    // Its text is held, and then that text quoted in the message.
    if (method === 'GET') load.hold(2 * JSON.stringify(answer).length);
    return answer;
  };
  let pastLimit: unknown;
  const server = taskTools(task, async (name, input) => {
    await callTurn();
    // Once one call of a batch is past a limit, the rest cost nothing.
    if (pastLimit) throw pastLimit;
    return run(callOf(name, input)).catch((error) => {
      if (asSupervisorError(error).code === 'rate_limited') pastLimit = error;
      throw error;
    });
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  response.on('close', () => void server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response, message);
}

async function ownTask(api: Api, asker: Parameters<typeof identify>[1]): Promise<string> {
  const { kind, session } = await identify(api, asker);
  if (kind === 'lease' && session?.task_id) return session.task_id;
  throw new RefusedError('the task tools need a lease token');
}
