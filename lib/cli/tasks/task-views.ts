import { printable } from '../../common/text.ts';
import type { Output } from '../../server/handlers/index.ts';
import type { TaskState } from '../../store/tasks.ts';
import { print } from '../terminal/output.ts';
import { type Cell, type Colour, paint, printFields, printTable } from '../terminal/table.ts';
import { drawTree } from '../terminal/tree.ts';

const COLOURS: Record<TaskState, Colour> = {
  open: 'bold',
  running: 'green',
  stopped: 'yellow',
  done: 'dim',
  failed: 'red',
};

type Line = Pick<Output<'listTasks'>[number], 'id' | 'parent' | 'state' | 'type' | 'title'>;

/** A child may be filed long after its parent, so the tree waits for the last page, and keeps only what it shows. */
export function taskTreePrinter() {
  const tasks: Line[] = [];
  return {
    add: (page: readonly Line[]) =>
      tasks.push(...page.map(({ id, parent, state, type, title }) => ({ id, parent, state, type, title }))),
    end() {
      const lines = drawTree(tasks, { id: (task) => task.id, parent: (task) => task.parent });
      const rows = lines.map(({ branch, item }) => [branch + item.id, stateCell(item.state), item.type, item.title]);
      printTable(['TASK', 'STATE', 'TYPE', 'TITLE'], rows);
    },
  };
}

export function printTask(task: Output<'showTask'>): void {
  printFields({
    task: task.id,
    title: task.title,
    state: stateCell(task.state),
    type: task.type,
    parent: task.parent,
    children: task.children.join(', '),
    created: `${task.created_at} by ${task.created_by}`,
    'claimed by': task.claimed_by,
    heartbeat: task.heartbeat_at,
  });
  if (task.description) printBlock('description', task.description);
  for (const { author, created_at, text } of task.notes) printBlock(`note by ${author}, ${created_at}`, text);
  for (const { author, created_at, text } of task.evidence) printBlock(`evidence by ${author}, ${created_at}`, text);
}

/** Every line of the text is indented, so none can pass for a heading. */
function printBlock(heading: string, text: string): void {
  print('', paint({ text: heading, colour: 'bold' }), ...text.split(/\r?\n/).map((line) => `  ${printable(line)}`));
}

function stateCell(state: TaskState): Cell {
  return { text: state, colour: COLOURS[state] };
}
