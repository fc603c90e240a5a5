import { BIG_INTEGERS, quoteLiterals } from '../../audit/python-json.ts';
import type { Match } from '../../audit/query.ts';
import type { Json } from '../../common/json.ts';
import { print, printDiagnostic, write } from '../terminal/output.ts';
import { type Cell, tablePrinter } from '../terminal/table.ts';

const HEADER = ['TIME', 'EVENT', 'ACTOR', 'RESOURCE', 'DETAILS'];

/** Columns are aligned within a page, so that a long answer need not be held whole. */
const PAGE_ROWS = 1000;

const MAX_CELL_LENGTH = 80;

/** An array with one record on each line, as the chain has it. */
export async function printEventsAsJson(batches: AsyncIterable<Match[]>): Promise<void> {
  let count = 0;
  for await (const matches of batches) {
    write(1, matches.map(({ json }) => `${count++ === 0 ? '[' : ','}\n  ${json}`).join(''));
  }
  print(count === 0 ? '[]' : '\n]');
}

export async function printEventTable(batches: AsyncIterable<Match[]>): Promise<void> {
  const printRows = tablePrinter(HEADER);
  const rows: Cell[][] = [];
  for await (const matches of batches) {
    rows.push(...matches.map(rowOf));
    if (rows.length > PAGE_ROWS) printRows(rows.splice(0, PAGE_ROWS));
  }
  if (rows.length > 0) printRows(rows);
  else printDiagnostic('note', 'no event matches');
}

function rowOf({ json }: Match): Cell[] {
  const { timestamp, event_type, actor, resource_id, details } = JSON.parse(quoteLiterals(json, BIG_INTEGERS));
  const type = textOf(event_type);
  return [
    textOf(timestamp).replace(/\.\d+Z$/, 'Z'),
    type.endsWith('refusal') ? { text: type, colour: 'red' } : type,
    textOf(actor),
    textOf(resource_id),
    textOf(summaryOf(details)),
  ];
}

/** The program and the reason where there are any, else the plain values. `--json` has the rest. */
function summaryOf(details: Json | undefined): string {
  const members = Object.entries(details ?? {}).filter(([, value]) => typeof value !== 'object' && value !== '');
  const gist = members.filter(([name]) => name === 'program' || name === 'reason');
  if (gist.length > 0) return gist.map(([, value]) => value).join(': ');
  return members.map(([name, value]) => `${name}=${value}`).join(' ');
}

function textOf(value: Json | undefined): string {
  const text = typeof value === 'string' ? value || '-' : JSON.stringify(value ?? null);
  return text.length > MAX_CELL_LENGTH ? `${text.slice(0, MAX_CELL_LENGTH - 3)}...` : text;
}
