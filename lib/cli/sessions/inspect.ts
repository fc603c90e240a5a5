import type { Command } from 'commander';
import { isUrl } from '../../client/http.ts';
import { amountsOf, formatUsd, nameOfLimit } from '../../common/budget.ts';
import { isAgent } from '../../common/environment.ts';
import { counted } from '../../common/text.ts';
import type { Output } from '../../server/handlers/index.ts';
import { withClient } from '../connection.ts';
import { type ClientOptions, clientCommand, locateProject } from '../options.ts';
import { print, printJson } from '../terminal/output.ts';
import { printFields, printSection, printTable } from '../terminal/table.ts';
import { printAccount, stateCell } from './account.ts';
import { changesOf } from './changes.ts';
import { sessionIdOf, whereverLaunched } from './find.ts';
import { printUsage } from './usage.ts';

type Shown = Output<'showSession'>;

const MAX_HOSTS = 5;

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

function printSession(session: Shown): void {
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
  const MODEL = ({ model }: { model: string }) => model || null;
  printSection(usage, { PROVIDER: 'provider', MODEL, RELAYED: 'requests', REFUSED: 'refusals' });
  printSection(egress, {
    HOST: 'host',
    PORT: 'port',
    ALLOWED: 'allowed',
    REFUSED: 'refused',
    WHY: ({ reason }) => reason ?? '',
  });
  if (session.usage?.requests) {
    print('');
    printUsage([], [session.usage]);
  }
  if (account === null) return;
  print('');
  printAccount(account);
}

/** What a person asks first about a session. `changes` is absent for a caller who cannot see its directory. */
function printSummary(session: Shown, changes: readonly string[] | undefined): void {
  const answers = { changed: changes ?? [], cost: costOf(session), refused: refusalsOf(session) };
  printTable(
    [],
    Object.entries(answers).flatMap(([label, lines]) =>
      lines.map((line, index) => [{ text: index === 0 ? label : '', colour: 'bold' as const }, line]),
    ),
  );
}

function costOf({ usage, budget }: Shown): string[] {
  if (usage === null) return ['not measured, since it did not use the broker'];
  const about = usage.estimated_requests > 0 ? 'about ' : '';
  const cost = usage.usd === null ? 'no known price' : about + formatUsd(usage.usd);
  return [
    `${cost}, for ${counted(usage.requests, 'request')}`,
    ...budget.map((limit) => `${nameOfLimit(limit)}: ${amountsOf(limit)}`),
  ];
}

function refusalsOf({ session_id, account, egress, broker_usage }: Shown): string[] {
  const hosts = egress.filter(({ refused }) => refused > 0).sort((a, b) => b.refused - a.refused);
  const named = hosts
    .slice(0, MAX_HOSTS)
    .map(({ host, port, refused }) => `${host}:${port}, ${counted(refused, 'time')}`);
  const lines = [
    ...(account?.refusal ? [`the launch: ${account.refusal.message}`] : []),
    ...broker_usage
      .filter(({ refusals }) => refusals > 0)
      .map(({ provider, model, refusals }) => `${counted(refusals, 'request')} to ${provider} ${model}`.trimEnd()),
    ...named,
    ...(hosts.length > MAX_HOSTS ? [`and ${hosts.length - MAX_HOSTS} more hosts, which are listed below`] : []),
    ...(hosts.length > 0 ? [`\`egress allow --from ${session_id}\` offers the hosts that a rule can allow`] : []),
  ];
  return lines.length > 0 ? lines : ['no host and no model request'];
}
