import type { Broker } from '../gateway/broker.ts';
import { BROKER_PATH } from '../gateway/grant.ts';
import type { Answerer } from './connections.ts';
import type { Api, Listener } from './handler.ts';
import { apiListener, type Extension } from './http.ts';

/** What an agent can reach over a network: the broker, the route table, and MCP over that. */
export function agentListener(api: Api, listener: Listener): Answerer {
  let broker: Promise<Broker> | undefined;
  const answerIfMcp = mcpExtension(api, listener);
  return apiListener(api, listener, async (request, response, load) => {
    if (!request.url?.startsWith(BROKER_PATH)) return answerIfMcp(request, response, load);
    broker ??= import('../gateway/broker.ts').then(({ Broker }) => new Broker(api.supervisor));
    await (await broker).answer(request, response);
    return true;
  });
}

/** The same without the broker, which on a mounted socket would be a way out of a container that has no network. */
export function leaseSocketListener(api: Api): Answerer {
  return apiListener(api, 'agents', mcpExtension(api, 'agents'));
}

function mcpExtension(api: Api, listener: Listener): Extension {
  return async (request, response, load) => {
    if (request.url !== '/mcp') return false;
    const { answerMcp } = await import('./mcp/http.ts');
    await answerMcp(api, listener, request, response, load);
    return true;
  };
}
