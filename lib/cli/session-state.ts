import type { SessionView } from '../supervisor/session-views.ts';
import type { Cell } from './table.ts';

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
