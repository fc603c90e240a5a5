import type { SpawnAccount, StepVerdict } from '../../launch/verdict.ts';
import type { SessionView } from '../../sessions/session-views.ts';
import { print } from '../terminal/output.ts';
import { type Cell, type Colour, printSection, printTable } from '../terminal/table.ts';

const COLOURS: Record<StepVerdict['verdict'], Colour> = { passed: 'green', warned: 'yellow', refused: 'red' };

/** The same account of a spawn that would happen and of one that did. */
export function printAccount({ axes, profile = [], stages, variables }: SpawnAccount): void {
  if (axes) {
    printTable(
      ['AXIS', 'VALUE', 'FROM'],
      Object.entries(axes).map(([axis, { value, source }]) => [axis, value || '-', source]),
    );
    print('');
  }
  if (profile.length > 0) {
    printTable(
      ['PROFILE', 'VALUE', 'FROM'],
      profile.map(({ key, value, source }) => [key, value, source]),
    );
    print('');
  }
  printTable(
    ['STAGE', 'VERDICT', 'DETAIL'],
    stages.map(({ stage, verdict, detail }) => [stage, { text: verdict, colour: COLOURS[verdict] }, detail]),
  );

  const fate = (kept: boolean): Cell => (kept ? { text: 'kept', colour: 'green' } : { text: 'dropped', colour: 'dim' });
  const keptFirst = variables.toSorted((a, b) => Number(b.kept) - Number(a.kept));
  printSection(
    ['VARIABLE', 'FATE', 'WHY'],
    keptFirst.map(({ name, kept, reason }) => [name, fate(kept), reason]),
  );
}

export function stateCell({ state, still_admitted, exit_code, signal }: SessionView): Cell {
  if (still_admitted === false) return { text: `${state} (no longer admitted)`, colour: 'yellow' };
  if (state === 'running') return { text: state, colour: 'green' };
  if (state === 'exited')
    return { text: `exited (${signal ?? exit_code ?? 'unknown'})`, colour: exit_code === 0 ? 'dim' : 'red' };
  return {
    text: state,
    colour: state === 'stopping' || state === 'restarting' || state === 'stopped' ? 'yellow' : 'red',
  };
}
