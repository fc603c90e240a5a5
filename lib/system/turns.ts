import { setImmediate as nextTurn } from 'node:timers/promises';

/** A queue from which one waiter goes on in each turn of the event loop, so that many cannot hold it up together. */
export function turns(): () => Promise<void> {
  let last = Promise.resolve();
  return () => {
    last = last.then(() => nextTurn());
    return last;
  };
}
