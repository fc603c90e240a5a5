import { expect, test } from '@jest/globals';
import { stringify } from 'yaml';
import { SupervisorError } from '../../lib/common/errors.ts';
import { Acl, effectivePermissions, whoCan } from '../../lib/rules/acl/acl.ts';
import { parseSettings } from '../support/policy-text.ts';
import { readVectors } from './vectors.ts';

const { valid, invalid } = readVectors('acl');

const load = ({ policy }) => new Acl([parseSettings(stringify({ acl: policy }), '/etc/supervisor.yaml', {}).acl]);

test.each(valid)('case $index gets the recorded answers', (vector) => {
  const { principal, resource, permission } = vector;
  const acl = load(vector);
  const effective = effectivePermissions(acl, principal, resource).filter(({ allowed }) => allowed);
  expect({
    ...acl.check(principal, resource, permission),
    who: whoCan(acl, resource, permission).map((answer) => answer.principal),
    effective: effective.map((answer) => answer.permission).sort(),
  }).toMatchObject(vector.expect);
});

test.each(invalid)('case $index is rejected', (vector) => {
  expect(() => load(vector).check(vector.principal, vector.resource, vector.permission)).toThrow(SupervisorError);
});
