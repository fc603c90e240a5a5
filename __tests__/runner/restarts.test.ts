import { expect, test } from '@jest/globals';
import { Restarts } from '../../lib/runner/restarts.ts';

const ended = (ending, code, signal = null) => ({ ending, exit: { code, signal } });
const FAILED = ended('exit', 1);

test('the back-off doubles up to 30 seconds, and begins anew after a steady minute', () => {
  const restarts = new Restarts(10);
  const waits = [0, 0, 0, 0, 0, 0, 0, 0, 0, 61_000, 0].map((lasted) => restarts.after(FAILED, lasted));
  expect(waits).toEqual([250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000, 250, undefined]);
});

test.each([
  ['a fatal signal', ended('exit', null, 'SIGSEGV'), 250],
  ['success', ended('exit', 0), undefined],
  ['a reader that has gone', ended('exit', null, 'SIGPIPE'), undefined],
  ['a stop', ended('stop', 1), undefined],
  ['the time limit', ended('timeout', 1), undefined],
])('after %s', (_what, outcome, wait) => {
  expect(new Restarts(1).after(outcome, 0)).toBe(wait);
});

test('there is no restart that could not begin before the time limit', () => {
  expect(new Restarts(1, performance.now() + 100).after(FAILED, 0)).toBeUndefined();
});
