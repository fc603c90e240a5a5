import type { SpawnAccount, StepVerdict } from '../../launch/verdict.ts';
import type { SessionView } from '../../sessions/session-views.ts';
import { print } from '../terminal/output.ts';
import { type Cell, type Colour, printColumns, printSection, printTable } from '../terminal/table.ts';

const COLOURS: Record<StepVerdict['verdict'], Colour> = { passed: 'green', warned: 'yellow', refused: 'red' };
const KEPT: Cell = { text: 'kept', colour: 'green' };
const DROPPED: Cell = { text: 'dropped', colour: 'dim' };

/** The same account of a spawn that would happen and of one that did. */
export function printAccount({ axes, profile = [], stages, variables }: SpawnAccount): void {
  if (axes) {
    const rows = Object.entries(axes).map(([axis, { value, source }]) => [axis, value || '-', source]);
    printTable(['AXIS', 'VALUE', 'FROM'], rows);
    print('');
  }
  if (profile.length > 0) {
    printColumns(profile, { PROFILE: 'key', VALUE: 'value', FROM: 'source' });
    print('');
  }
  const VERDICT = ({ verdict }: StepVerdict) => ({ text: verdict, colour: COLOURS[verdict] });
  printColumns(stages, { STAGE: 'stage', VERDICT, DETAIL: 'detail' });
  const keptFirst = variables.toSorted((a, b) => Number(b.kept) - Number(a.kept));
  printSection(keptFirst, { VARIABLE: 'name', FATE: ({ kept }) => (kept ? KEPT : DROPPED), WHY: 'reason' });
}

export function stateCell({ state, still_admitted, exit_code, signal }: SessionView): Cell {
  if (still_admitted === false) return { text: `${state} (no longer admitted)`, colour: 'yellow' };
  if (state === 'running') return { text: state, colour: 'green' };
  if (state === 'exited')
    return { text: `exited (${signal ?? exit_code ?? 'unknown'})`, colour: exit_code === 0 ? 'dim' : 'red' };
  return { text: state, colour: ['stopping', 'restarting', 'stopped'].includes(state) ? 'yellow' : 'red' };
}
