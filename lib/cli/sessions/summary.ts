import { amountsOf, formatUsd, nameOfLimit } from '../../common/budget.ts';
import { counted } from '../../common/text.ts';
import type { Output } from '../../server/handlers/index.ts';
import { printTable } from '../terminal/table.ts';

type Shown = Output<'showSession'>;

const MAX_HOSTS = 5;

/** What a person asks first about a session. `changes` is absent for a caller who cannot see its directory. */
export function printSummary(session: Shown, changes: readonly string[] | undefined): void {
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
