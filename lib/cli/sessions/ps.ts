import type { Command } from 'commander';
import { formatUsd } from '../../common/budget.ts';
import { formatDuration } from '../../common/duration.ts';
import type { Output } from '../../server/handlers/index.ts';
import { type ClientOptions, clientCommand } from '../options.ts';
import { jsonListPrinter } from '../terminal/output.ts';
import { type Cell, tablePrinter } from '../terminal/table.ts';
import { drawTree } from '../terminal/tree.ts';
import { stateCell } from './account.ts';
import { eachPage } from './listing.ts';

type Listed = Output<'listSessions'>[number];
type Options = ClientOptions & { all?: boolean; wide?: boolean };

const COLUMNS: Record<string, (session: Listed) => Cell | number | null | undefined> = {
  NAME: ({ name }) => name,
  ROLE: ({ role }) => role,
  STATE: stateCell,
  AGE: ({ started_at }) => formatDuration(Math.max(1000, Date.now() - Date.parse(started_at))),
  BRANCH: ({ branch }) => branch,
  COST: ({ usd }) => (usd === null ? null : formatUsd(usd)),
};

const WIDE: typeof COLUMNS = {
  PID: ({ pid }) => pid,
  TASK: ({ task_id }) => task_id,
  ADAPTER: ({ subject }) => subject?.adapter,
  MODEL: ({ subject }) => subject?.model,
  SANDBOX: ({ subject }) => subject?.sandbox,
  MACHINE: ({ machine }) => machine,
  DIRECTORY: ({ workdir }) => workdir,
};

/** An id is there to be copied, so it is the last to be cut. */
const FIT = { width: 100, cutting: [['ROLE', 'BRANCH', 'NAME'], ['SESSION']] };

export function register(program: Command): void {
  clientCommand(program, 'ps', 'List sessions, with sub-agents under their parents', 'ps --all')
    .option('-a, --all', 'include finished and refused sessions')
    .option('--wide', 'cut nothing, and add the pid, task, adapter, model, sandbox, machine and directory')
    .action((options: Options) => (options.json ? printAsJson(options) : printAsTable(options)));
}

async function printAsJson(options: Options): Promise<void> {
  const list = jsonListPrinter();
  await eachPage(options, options.all ?? false, list.add);
  list.end();
}

/** Each page is a tree of its own, so that no more than one is held. */
async function printAsTable(options: Options): Promise<void> {
  const columns = { ...COLUMNS, ...(options.wide && WIDE) };
  const printRows = tablePrinter(['SESSION', ...Object.keys(columns)], options.wide ? undefined : FIT);
  const cellsOf = (session: Listed) =>
    Object.values(columns).map((column) => {
      const value = column(session) || '-';
      return typeof value === 'number' ? String(value) : value;
    });
  await eachPage(options, options.all ?? false, (page) => {
    const lines = drawTree(page, { id: (session) => session.session_id, parent: (session) => session.parent });
    printRows(lines.map(({ branch, item }) => [branch + item.session_id, ...cellsOf(item)]));
  });
}
