import { shellQuote } from '../../common/text.ts';
import { authorityOf, LOOPBACK_HOSTS } from './host.ts';
import { ruleFor } from './rule.ts';
import { type Destination, type EgressRow, OTHERS, type Reason } from './types.ts';

export const BECAUSE: Record<Reason, string> = {
  unlisted: 'it is not among the allowed hosts',
  denied: 'an `egress.deny` rule covers it, or it is a provider that only the broker may call',
  private: 'it leads to a private address or to this machine, which only a rule with its exact name allows',
  hello: 'the TLS hello did not name the host that the connection was made to',
  plain: 'it is served over TLS only',
};

/** Under srt a call to the agent's own 127.0.0.1 comes here, and a rule would open another server than the one meant. */
const ON_LOOPBACK =
  " Through the proxy this is the host's loopback; a server inside the sandbox is at `localhost`, with no proxy.";

const NAMED_HOSTS = 5;

/** Whether a rule with the exact name would lift a refusal. */
export function canBeAllowed(reason: Reason | undefined): boolean {
  return reason === 'unlisted' || reason === 'private';
}

export function allowCommand(destinations: readonly Destination[]): string {
  const rules = [...new Set(destinations.map(ruleFor))].map(shellQuote);
  const dashes = rules.some((rule) => rule.startsWith('-')) ? '-- ' : '';
  return `bernstein-supervisor egress allow ${dashes}${rules.join(' ')}`;
}

/** What the agent is told. */
export function explainRefusal(to: Destination, reason: Reason): string {
  const remedy = canBeAllowed(reason) ? ` To allow it, run this outside the sandbox: ${allowCommand([to])}` : '';
  const aside = LOOPBACK_HOSTS.includes(to.host) ? ON_LOOPBACK : '';
  return `The sandbox refused ${authorityOf(to)}: ${BECAUSE[reason]}.${aside}${remedy}`;
}

/** What a person is told when the agent has ended. It is nothing if no host was refused, or let through by `warn` mode. */
export function closingNote(session: string, rows: readonly EgressRow[]): string[] {
  const open = rows.filter(({ reason }) => canBeAllowed(reason));
  const closed = rows.filter(
    ({ refused, reason, host }) => refused > 0 && (reason ? !canBeAllowed(reason) : host === OTHERS.host),
  );
  const verb = open.some(({ refused }) => refused > 0) ? 'refused' : 'would have refused';
  const remedy = open.length > NAMED_HOSTS ? `bernstein-supervisor egress allow --from ${session}` : allowCommand(open);
  return [
    ...(open.length > 0 ? [`the sandbox ${verb} ${listOf(open)}; to allow what you trust: ${remedy}`] : []),
    ...(closed.length > 0
      ? [`the sandbox refused ${listOf(closed)}; to see why: bernstein-supervisor inspect ${session}`]
      : []),
  ];
}

function listOf(rows: readonly EgressRow[]): string {
  const rules = [...new Set(rows.map((row) => (row.host === OTHERS.host ? 'others' : ruleFor(row))))];
  return (
    rules.slice(0, NAMED_HOSTS).join(', ') +
    (rules.length > NAMED_HOSTS ? ` and ${rules.length - NAMED_HOSTS} more` : '')
  );
}
