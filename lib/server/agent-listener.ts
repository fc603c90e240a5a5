import type { RequestListener } from 'node:http';
import type { Api, Listener } from '../api/handler.ts';
import { apiListener } from './http.ts';

/** What an agent can reach: the route table, and MCP over it. */
export function agentListener(api: Api, listener: Listener): RequestListener {
  return apiListener(api, listener, async (request, response) => {
    if (request.url !== '/mcp') return false;
    const { answerMcp } = await import('../mcp/http.ts');
    await answerMcp(api, listener, request, response);
    return true;
  });
}
