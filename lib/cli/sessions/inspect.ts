import type { Command } from 'commander';
import { isUrl } from '../../client/http.ts';
import { isAgent } from '../../common/environment.ts';
import type { Output } from '../../server/handlers/index.ts';
import { whereverLaunched, withClient } from '../connection.ts';
import { type ClientOptions, clientCommand, locateProject } from '../options.ts';
import { print, printJson } from '../terminal/output.ts';
import { printFields, printSection } from '../terminal/table.ts';
import { printAccount, stateCell } from './account.ts';
import { changesOf } from './changes.ts';
import { sessionIdOf } from './handle.ts';
import { printSummary } from './summary.ts';
import { printUsage } from './usage.ts';

export function register(program: Command): void {
  clientCommand(
    program,
    'inspect <session>',
    'Show what a session changed, cost and was refused, and why its spawn went as it did',
    'inspect backend-1f2e3d4c',
  ).action(async (handle: string, options: ClientOptions) => {
    const session = await whereverLaunched(options, (place) =>
      withClient(place, async (client) => client.call('showSession', { session: await sessionIdOf(client, handle) })),
    );
    if (options.json) return printJson(session);
    const isHere = !isUrl(options.server ?? process.env.BERNSTEIN_SUPERVISOR_URL ?? '') && !isAgent(process.env);
    printSummary(session, isHere ? await changesOf(session, locateProject(options).root) : undefined);
    print('');
    printSession(session);
  });
}

function printSession(session: Output<'showSession'>): void {
  const { account, egress, broker_usage: usage } = session;
  printFields({
    session: session.session_id,
    name: session.name,
    state: stateCell(session),
    directory: session.workdir,
    branch: session.branch,
    program: account?.program,
    pid: session.pid?.toString(),
    task: session.task_id,
    parent: session.parent,
    'launched by': `${session.launched_by} on ${session.machine}`,
    started: session.started_at,
    ended: session.ended_at,
    'restart of': session.restart_of,
    'restarted as': session.restarted_as,
    policy: account?.policy_hash?.slice(0, 12),
  });
  printSection(
    ['PROVIDER', 'MODEL', 'RELAYED', 'REFUSED'],
    usage.map(({ provider, model, requests, refusals }) => [provider, model || '-', `${requests}`, `${refusals}`]),
  );
  printSection(
    ['HOST', 'PORT', 'ALLOWED', 'REFUSED', 'WHY'],
    egress.map(({ host, port, allowed, refused, reason }) => [
      host,
      `${port}`,
      `${allowed}`,
      `${refused}`,
      reason ?? '',
    ]),
  );
  if (session.usage?.requests) {
    print('');
    printUsage([], [session.usage]);
  }
  if (account === null) return;
  print('');
  printAccount(account);
}
