import { test } from '@jest/globals';
import { findProgram } from '../../lib/system/find-program.ts';

/**
 * `test`, or a skip that names what this machine lacks. A need is a program's name, or `{ what, met }`.
 * With BERNSTEIN_TEST_NO_SKIPS set, as in CI, a lack is a failure.
 */
export function testWith(...needs) {
  const lacking = needs
    .map((need) => (typeof need === 'string' ? { what: need, met: findProgram(need, process.env.PATH) } : need))
    .filter(({ met }) => !met)
    .map(({ what }) => what);
  if (lacking.length === 0) return test;
  if (process.env.BERNSTEIN_TEST_NO_SKIPS) throw new Error(`these tests need ${lacking.join(', ')}`);
  process.stderr.write(`skipping tests that need ${lacking.join(', ')}\n`);
  return test.skip;
}

export const ROOT_USER = { what: 'root', met: process.getuid() === 0 };
