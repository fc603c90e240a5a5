import { once } from 'node:events';
import type { Command } from 'commander';
import { UsageError } from '../../common/errors.ts';
import { withClient } from '../connection.ts';
import { type ClientOptions, clientCommand } from '../options.ts';

export function register(program: Command): void {
  clientCommand(
    program,
    'mcp',
    "Serve an agent's own-task tools over stdio, by the Model Context Protocol",
    'mcp',
    false,
  ).action(async (options: ClientOptions) => {
    const { BERNSTEIN_TASK_ID: task, BERNSTEIN_LEASE_TOKEN: token } = process.env;
    if (!task || !token) {
      throw new UsageError('`mcp` works only inside an agent', {
        hint: 'the MCP client must pass on BERNSTEIN_TASK_ID, BERNSTEIN_LEASE_TOKEN and BERNSTEIN_HUB_URL',
      });
    }
    const { StdioServerTransport } = await import('@modelcontextprotocol/sdk/server/stdio.js');
    const { taskTools } = await import('../../server/mcp/task-tools.ts');
    await withClient(options, async (client) => {
      await taskTools(task, (name, input) => client.call(name, input)).connect(new StdioServerTransport());
      await once(process.stdin, 'end');
    });
  });
}
