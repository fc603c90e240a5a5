import type { Command } from 'commander';
import type { Client } from '../../client/client.ts';
import { UsageError } from '../../common/errors.ts';
import { isSideTraffic } from '../../rules/adapters/hosts.ts';
import { canBeAllowed } from '../../rules/egress/explain.ts';
import { ruleFor } from '../../rules/egress/rule.ts';
import type { StoredHost } from '../../store/egress.ts';
import { callOnce, withClient } from '../connection.ts';
import { type ClientOptions, clientCommand, commandGroup } from '../options.ts';
import { sessionIdOf } from '../sessions/find.ts';
import { ask, canAsk } from '../terminal/ask.ts';
import { FOUND_SOMETHING, print, printDiagnostic, printJson } from '../terminal/output.ts';
import { printColumns } from '../terminal/table.ts';

type Options = ClientOptions & { role?: string; from?: string; yes?: boolean };

const ROLE_OPTION = ['--role <role>', 'for this role only'] as const;

export function register(program: Command): void {
  const egress = commandGroup(program, 'egress', 'Choose the hosts that sandboxed agents may reach', 'egress list');

  clientCommand(egress, 'allow [hosts...]', 'Allow hosts, for running agents too', "egress allow '*.example.com'")
    .option(...ROLE_OPTION)
    .option('--from <session>', 'offer the hosts that this session was refused')
    .option('-y, --yes', 'with --from, allow them all without asking')
    .action(async (named: string[], options: Options) => {
      const { role, from } = options;
      if (named.length === 0 && from === undefined)
        throw new UsageError('name a host to allow', {
          hint: 'or add --from SESSION, to choose among those it was refused',
        });
      await withClient(options, async (client) => {
        const hosts = [...named, ...(from === undefined ? [] : await chooseFrom(client, from, options))];
        printChange('Allowed', hosts.length > 0 ? await client.call('allowHosts', { hosts, role }) : [], options);
      });
    });

  clientCommand(
    egress,
    'revoke <hosts...>',
    'Take stored hosts back, and cut their connections',
    'egress revoke example.com',
  )
    .option(...ROLE_OPTION)
    .action(async (hosts: string[], options: Options) => {
      const revoked = await callOnce(options, 'revokeHosts', { hosts, role: options.role });
      printChange('Revoked', revoked, options);
    });

  clientCommand(egress, 'list', 'List the stored hosts', 'egress list --json').action(async (options: Options) => {
    const stored = await callOnce(options, 'listHosts', {});
    if (options.json) printJson(stored);
    else printColumns(stored, { HOST: 'host', ROLE: ({ role }) => role ?? '(all)' });
  });
}

/** The agent chose these names, so none is allowed without a yes. */
async function chooseFrom(client: Client, handle: string, { yes, json }: Options): Promise<string[]> {
  const session = await sessionIdOf(client, handle);
  const { egress, subject } = await client.call('showSession', { session });
  const rows = egress.filter((row) => canBeAllowed(row.reason) && !isSideTraffic(subject?.adapter ?? '', row.host));
  const offers = new Map(rows.map((row) => [ruleFor(row), row.reason === 'private' ? ' (a private address)' : '']));
  if (offers.size === 0) printDiagnostic('note', `${session} was refused no host that a rule could allow`);
  if (yes || offers.size === 0) return [...offers.keys()];
  if (json || !canAsk()) {
    if (!json) print(...[...offers].map(([rule, remark]) => rule + remark));
    printDiagnostic('note', 'these were not allowed; run this at a terminal, or add --yes');
    process.exitCode = FOUND_SOMETHING;
    return [];
  }
  const chosen: string[] = [];
  for (const [rule, remark] of offers) if (await ask([], `Allow ${rule}${remark}?`)) chosen.push(rule);
  return chosen;
}

function printChange(verb: string, rules: readonly StoredHost[], { json }: Options): void {
  if (json) printJson(rules);
  else print(...rules.map(({ host, role }) => `${verb} ${host}${role === null ? '' : ` for the role ${role}`}`));
}
