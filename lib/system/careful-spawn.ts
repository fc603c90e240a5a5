import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { EventEmitter } from 'node:events';
import { debuglog } from 'node:util';
import { SupervisorError } from '../common/errors.ts';

/** These sections of NODE_DEBUG print a program's environment, and its output. */
const INDISCREET = ['child_process', 'stream'];

/** Runs `spawn`, which starts one program, so that Node neither prints its secrets nor crashes on a failure. */
export function spawnCarefully<Child>(spawn: () => Child): Child {
  if (INDISCREET.some((section) => debuglog(section).enabled)) {
    throw new SupervisorError('failed', 'with this NODE_DEBUG, Node would print secrets', {
      hint: `unset it, or leave ${INDISCREET.join(' and ')} out of it`,
    });
  }
  let child: (EventEmitter & { stdio?: unknown }) | undefined;
  const hear = (message: unknown) => {
    child = (message as { process: EventEmitter }).process.on('error', () => {});
  };
  subscribe('child_process', hear);
  try {
    return spawn();
  } catch (error) {
    // Out of descriptors, Node leaves the child without `stdio`, and execa throws before it has listened for the error.
    if (child === undefined || child.stdio !== undefined) throw error;
    throw new SupervisorError('failed', 'cannot start a program: too many files are open');
  } finally {
    unsubscribe('child_process', hear);
  }
}
