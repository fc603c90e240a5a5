import type { Command } from 'commander';
import { formatUsd } from '../../common/budget.ts';
import { parseSince } from '../../common/duration.ts';
import { UsageError } from '../../common/errors.ts';
import { GROUPINGS, type Grouping, type Usage, type UsageRow } from '../../store/spending.ts';
import { callOnce } from '../connection.ts';
import { type ClientOptions, clientCommand } from '../options.ts';
import { print, printJson } from '../terminal/output.ts';
import { printTable } from '../terminal/table.ts';

const COUNTS = {
  REQUESTS: 'requests',
  INPUT: 'input_tokens',
  OUTPUT: 'output_tokens',
  'CACHE READ': 'cache_read_tokens',
  'CACHE WRITE': 'cache_write_tokens',
} as const;

export function register(program: Command): void {
  clientCommand(program, 'usage', "Sum the tokens and the cost of the broker's requests", 'usage --since 7d --by model')
    .option('--since <time>', 'a date, a time, or a duration such as 2h (default: all time)')
    .option('--by <names>', `one or more of ${GROUPINGS.join(', ')}, with commas between`, 'role')
    .action(async (options: ClientOptions & { since?: string; by: string }) => {
      const by = [...new Set(options.by.split(','))].map(groupingNamed);
      const since = options.since === undefined ? 0 : Math.max(0, parseSince(options.since, Date.now()));
      const asked = { since: new Date(since).toISOString(), by: by.join(',') };
      const rows = await callOnce(options, 'usage', asked);
      if (options.json) printJson(rows);
      else printUsage(by, rows);
    });
}

export function printUsage(by: readonly Grouping[], rows: readonly UsageRow[]): void {
  const sum = (name: keyof Usage) => rows.reduce((total, row) => total + (row[name] ?? 0), 0);
  const cells = (count: (name: keyof Usage) => number | null) => {
    const usd = count('usd');
    const cost = usd === null ? '-' : `${count('estimated_requests') ? '~' : ''}${formatUsd(usd)}`;
    return [...Object.values(COUNTS).map((name) => String(count(name))), cost];
  };
  const lines = rows.map((row) => [...by.map((name) => row[name] ?? '-'), ...cells((name) => row[name])]);
  const isUnpriced = rows.some(({ usd }) => usd === null);
  const total = cells((name) => (name === 'usd' && isUnpriced ? null : sum(name)));
  if (rows.length > 1) lines.push([...by.map((_, index) => (index === 0 ? 'total' : '')), ...total]);
  printTable([...by.map((name) => name.toUpperCase()), ...Object.keys(COUNTS), 'COST'], lines);
  const estimated = sum('estimated_requests');
  if (estimated > 0)
    print(`${estimated} of the requests reported no usage, and ${estimated === 1 ? 'is' : 'are'} estimated`);
  if (isUnpriced) print("a cost of - means that a model has no price: see `prices` in the operator's settings");
}

function groupingNamed(name: string): Grouping {
  const grouping = GROUPINGS.find((each) => each === name);
  if (grouping) return grouping;
  throw new UsageError(`--by cannot be \`${name}\``, { hint: `choose from ${GROUPINGS.join(', ')}` });
}
