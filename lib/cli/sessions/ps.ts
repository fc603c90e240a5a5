import type { Command } from 'commander';
import { formatUsd } from '../../common/budget.ts';
import { formatDuration } from '../../common/duration.ts';
import type { Output } from '../../server/handlers/index.ts';
import { type ClientOptions, clientCommand } from '../options.ts';
import { jsonListPrinter } from '../terminal/output.ts';
import { type Columns, cellsOf, tablePrinter } from '../terminal/table.ts';
import { drawTree } from '../terminal/tree.ts';
import { stateCell } from './account.ts';
import { eachPage } from './find.ts';

type Listed = Output<'listSessions'>[number];
type Options = ClientOptions & { all?: boolean; wide?: boolean };

const COLUMNS: Columns<Listed> = {
  NAME: 'name',
  ROLE: 'role',
  STATE: stateCell,
  AGE: ({ started_at }) => formatDuration(Math.max(1000, Date.now() - Date.parse(started_at))),
  BRANCH: 'branch',
  COST: ({ usd }) => (usd === null ? null : formatUsd(usd)),
};

const WIDE: Columns<Listed> = {
  PID: 'pid',
  TASK: 'task_id',
  ADAPTER: ({ subject }) => subject?.adapter || null,
  MODEL: ({ subject }) => subject?.model || null,
  SANDBOX: ({ subject }) => subject?.sandbox || null,
  MACHINE: 'machine',
  DIRECTORY: 'workdir',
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
  await eachPage(options, options.all ?? false, (page) => {
    const lines = drawTree(page, { id: (session) => session.session_id, parent: (session) => session.parent });
    printRows(lines.map(({ branch, item }) => [branch + item.session_id, ...cellsOf(item, columns)]));
  });
}
