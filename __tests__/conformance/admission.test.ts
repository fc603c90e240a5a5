import { expect, test } from '@jest/globals';
import { stringify } from 'yaml';
import { admit } from '../../lib/admission/evaluate.ts';
import { PolicyError } from '../../lib/common/errors.ts';
import { parseProjectFile } from '../support/policy-text.ts';
import { readVectors } from './vectors.ts';

const { valid, invalid } = readVectors('admission');
const NO_GATE = { allowed: true, effect: 'none', mode: 'off', reason: 'no admission policy declared', rule_id: '' };

const load = ({ yaml, policy }) => parseProjectFile(yaml ?? stringify({ admission: policy }), 'bernstein.yaml');

test.each(valid)('case $index gets the recorded decision', (vector) => {
  const { subject } = vector;
  expect(admit({ project: load(vector).admission }, subject)).toEqual({ ...(vector.expect ?? NO_GATE), subject });
});

test.each(invalid)('case $index is rejected', (vector) => {
  expect(() => load(vector)).toThrow(PolicyError);
});
