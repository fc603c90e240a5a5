import type { Variables } from '../../common/environment.ts';
import { RefusedError, UsageError } from '../../common/errors.ts';
import { type AgentCommand, isIdle, readCommand, withArguments } from './command.ts';
import { PLACEHOLDER_VARIABLE } from './providers.ts';
import type { Attachment, BrokerLink, DescribedCommand } from './types.ts';
import { overrides } from './unwrap.ts';

const LEASE_TOKEN = 'BERNSTEIN_LEASE_TOKEN';

/** What keeps an agent's work among its own processes. A command that asks for the opposite is refused. */
export function keepInLease(command: AgentCommand): Attachment {
  const { adapter, invocation, isKnown } = command;
  if (isIdle(invocation)) return {};
  const { leavesBy, variables = {}, args } = adapter.lease ?? {};
  const way = leavesBy?.(command);
  if (way) {
    throw new RefusedError(`\`${way}\` would hand ${adapter.id}'s work to a process outside its lease`, {
      hint: 'leave it out; to run an agent in the background, use `run --detach`',
    });
  }
  const isLost = Object.keys(variables).some((name) => overrides(invocation, name));
  return { args: isKnown ? args?.(command, isLost) : undefined, variables: isLost ? {} : variables };
}

/** The command, and the variables to add, that point an agent at the broker. No file of the agent's is touched. */
export function attachBroker(described: DescribedCommand, link: BrokerLink): { argv: string[]; variables: Variables } {
  const command = readCommand(described.argv, described.adapter.value);
  const { args = [], variables } = command.adapter.broker?.attach(link) ?? {};
  const added: Variables = { ...variables, [PLACEHOLDER_VARIABLE]: link.placeholder };
  const lost = Object.keys(added).find((name) => overrides(command.invocation, name));
  if (lost) {
    throw new RefusedError(`the command changes \`${lost}\`, which keeps the agent on the broker`, {
      hint: 'set variables before `bernstein-supervisor`, not after `--`',
    });
  }
  return { argv: withArguments(command, args, '`--broker`'), variables: added };
}

/** The command, with the supervisor's MCP server attached. The token stays in the environment. */
export function attachTaskTools(described: DescribedCommand, hubUrl: string): DescribedCommand {
  const command = readCommand(described.argv, described.adapter.value);
  const { id, mcpArgs } = command.adapter;
  if (!mcpArgs) {
    throw new UsageError(`\`--task-tools\` works with claude and codex, not with \`${id}\``, {
      hint: "add `bernstein-supervisor mcp` to the agent's own MCP settings",
    });
  }
  if (overrides(command.invocation, LEASE_TOKEN)) {
    throw new UsageError(`the command changes \`${LEASE_TOKEN}\`, which \`--task-tools\` needs`);
  }
  const args = mcpArgs({ name: 'bernstein', url: `${hubUrl}/mcp`, tokenVariable: LEASE_TOKEN });
  return { ...described, argv: withArguments(command, args, '`--task-tools`') };
}
