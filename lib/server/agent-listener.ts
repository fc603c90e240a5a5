import type { RequestListener } from 'node:http';
import type { Api, Listener } from '../api/handler.ts';
import type { Broker } from '../broker/broker.ts';
import { BROKER_PATH } from '../pipeline/broker.ts';
import { apiListener } from './http.ts';

/** What an agent can reach: the broker, the route table, and MCP over that. */
export function agentListener(api: Api, listener: Listener): RequestListener {
  let broker: Promise<Broker> | undefined;
  return apiListener(api, listener, async (request, response) => {
    if (request.url?.startsWith(BROKER_PATH)) {
      broker ??= import('../broker/broker.ts').then(({ Broker }) => new Broker(api.supervisor));
      await (await broker).answer(request, response);
      return true;
    }
    if (request.url !== '/mcp') return false;
    const { answerMcp } = await import('../mcp/http.ts');
    await answerMcp(api, listener, request, response);
    return true;
  });
}
