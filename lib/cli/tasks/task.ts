import { type Command, Option } from 'commander';
import type { Client } from '../../client/client.ts';
import { taskPages } from '../../client/pages.ts';
import { UsageError } from '../../common/errors.ts';
import { TASK_TYPES, type TaskType } from '../../rules/admission/types.ts';
import { TASK_STATES, type TaskState } from '../../store/tasks.ts';
import { callOnce, withClient } from '../connection.ts';
import { type ClientOptions, clientCommand, commandGroup } from '../options.ts';
import { jsonListPrinter, print, printJson } from '../terminal/output.ts';
import { printTask, taskTreePrinter } from './task-views.ts';

type Fields = { title?: string; description?: string; type?: TaskType };
type Receipt = { id: string; state: TaskState };

const ACTIONS = [
  ['delete', 'deleteTask', 'Delete a task with its notes and evidence'],
  ['stop', 'stopTask', "End a task's agent and its lease, and park the task"],
  ['start', 'startTask', 'Put a stopped or failed task back in the queue'],
  ['claim', 'claimTask', 'Claim an open or failed task'],
  ['heartbeat', 'heartbeatTask', 'Say that a claimed task is being worked on'],
] as const;

export function register(program: Command): void {
  const group = commandGroup(
    program,
    'task',
    "The task ledger. Inside an agent, the id defaults to the agent's own task",
    'task note --text "tests pass"',
  );
  const command = (usage: string, description: string, example: string) =>
    clientCommand(group, usage, description, `task ${example}`);

  addFields(command('create <title>', 'File a task and print its id', 'create --type fix "Flaky login test"'))
    .option('--parent <id>', "file it under this task (default inside an agent: the agent's own)")
    .action(create);

  command('list', 'List the tasks that you may read', 'list --state open')
    .addOption(new Option('--state <state>', 'only tasks in this state').choices(TASK_STATES))
    .action(list);

  command('show [id]', 'Show a task with its notes and evidence', 'show t12').action(
    async (id: string | undefined, options: ClientOptions) => {
      const task = taskId(id);
      (options.json ? printJson : printTask)(await callOnce(options, 'showTask', { task }));
    },
  );

  for (const [name, route] of [
    ['note', 'addNote'],
    ['evidence', 'addEvidence'],
  ] as const) {
    command(`${name} [id]`, `Add ${name === 'note' ? 'a note' : name} to a task`, `${name} t12 --text "tests pass"`)
      .requiredOption('--text <text>', 'what to add')
      .action(
        changing((client, task, { text }: ClientOptions & { text: string }) => client.call(route, { task, text })),
      );
  }

  addFields(
    command('update [id]', "Change a task's title, description or type", 'update t12 --title "Flaky logout test"'),
  )
    .option('--title <title>', 'the title')
    .action(changing(update));

  for (const [name, route, description] of ACTIONS) {
    command(`${name} [id]`, description, `${name} t12`).action(
      changing((client, task) => client.call(route, { task })),
    );
  }

  command('complete [id]', 'Mark a running task done', 'complete t12')
    .option('--failed', 'mark it failed instead')
    .action(
      changing((client, task, { failed }: ClientOptions & { failed?: boolean }) =>
        client.call('completeTask', { task, state: failed ? 'failed' : 'done' }),
      ),
    );
}

async function list(options: ClientOptions & { state?: TaskState }): Promise<void> {
  const printer = options.json ? jsonListPrinter() : taskTreePrinter();
  await withClient(options, async (client) => {
    for await (const page of taskPages(client, { state: options.state })) printer.add(page);
  });
  printer.end();
}

function addFields(command: Command): Command {
  return command
    .option('--description <text>', 'the description')
    .addOption(new Option('--type <type>', 'the type').choices(TASK_TYPES));
}

async function create(title: string, options: ClientOptions & Fields & { parent?: string }): Promise<void> {
  const fields = { title, description: options.description, type: options.type };
  const task = options.parent ?? ownTask();
  const receipt = await withClient(options, (client) =>
    task === undefined ? client.call('createTask', fields) : client.call('createChild', { ...fields, task }),
  );
  if (options.json) printJson(receipt);
  else print(receipt.id);
}

function update(client: Client, task: string, { title, description, type }: ClientOptions & Fields): Promise<Receipt> {
  if ((title ?? description ?? type) === undefined)
    throw new UsageError('nothing to change', { hint: 'give --title, --description or --type' });
  return client.call('updateTask', { task, title, description, type });
}

/** A change that succeeds prints nothing, unless JSON is asked for. */
function changing<Given extends ClientOptions>(
  call: (client: Client, task: string, options: Given) => Promise<Receipt>,
) {
  return async (id: string | undefined, options: Given) => {
    const task = taskId(id);
    const receipt = await withClient(options, (client) => call(client, task, options));
    if (options.json) printJson(receipt);
  };
}

function taskId(id: string | undefined): string {
  const task = id ?? ownTask();
  if (task === undefined)
    throw new UsageError('no task id was given', { hint: 'only inside an agent can it be left out' });
  return task;
}

function ownTask(): string | undefined {
  return process.env.BERNSTEIN_TASK_ID || undefined;
}
