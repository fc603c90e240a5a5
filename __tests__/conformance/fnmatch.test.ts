import { expect, test } from '@jest/globals';
import { fnmatch } from '../../lib/common/fnmatch.ts';
import { readVectors } from './vectors.ts';

test("all 400 globs get Python's answer", () => {
  const { valid } = readVectors('fnmatch');
  expect(valid).toHaveLength(400);
  expect(valid.filter(({ pattern, name, match }) => fnmatch(pattern, name) !== match)).toEqual([]);
});
