import { describe, expect, test } from '@jest/globals';
import { UsageError } from '../../../lib/common/errors.ts';
import { Acl, effectivePermissions, whoCan } from '../../../lib/rules/acl/acl.ts';
import { OPERATOR, PERMISSIONS } from '../../../lib/rules/acl/types.ts';
import { allow, deny, layer, PAY, TASK } from './layers.ts';

const AGENT = 'agent:backend-1';
const lease = { session: 'backend-1', role: 'backend', resource: TASK };
const bundled = layer('bundled', { entries: [allow(OPERATOR, '/fleet', ...PERMISSIONS)] });

const settings = (...entries) => new Acl([layer('settings', { entries })]);
const held = (acl, principal, resource) => PERMISSIONS.filter((each) => acl.check(principal, resource, each).allowed);

test.each(PERMISSIONS)('%s implies no other permission', (permission) => {
  expect(held(settings(allow('user:a', '/fleet', permission)), 'user:a', TASK)).toEqual([permission]);
});

test('an answer names the deciding entry', () => {
  const acl = new Acl([layer('project', { roles: { qa: ['user:a'] }, entries: [deny('role:qa', PAY, 'read')] })]);
  expect(acl.check('user:a', ` ${TASK}/ `, 'read')).toEqual({
    allowed: false,
    principal: 'user:a',
    resource: TASK,
    permission: 'read',
    inherited_from: PAY,
    via_role: 'role:qa',
    origin: 'project',
    reason: `explicit deny at ${PAY}`,
  });
});

test.each(['ab', 'ba'])('of two roles that agree, the answer names the same one in the order %s', (order) => {
  const roles = Object.fromEntries([...order].map((role) => [role, ['user:x']]));
  const entries = [...order].map((role) => allow(`role:${role}`, PAY, 'read'));
  expect(new Acl([layer('settings', { roles, entries })]).check('user:x', TASK, 'read').via_role).toBe('role:a');
});

test('a malformed question is an error, never an answer', () => {
  const acl = new Acl([bundled]);
  expect(() => acl.check(OPERATOR, `${TASK}/../t2`, 'read')).toThrow(UsageError);
  expect(() => acl.check('operator', TASK, 'read')).toThrow(UsageError);
  expect(() => acl.check(OPERATOR, TASK, 'sudo')).toThrow(UsageError);
  expect(() => whoCan(new Acl([]), '/flete', 'read')).toThrow(UsageError);
  expect(() => effectivePermissions(acl, 'alice')).toThrow(UsageError);
});

describe('a lease', () => {
  test('gives three permissions on its own task and nothing elsewhere', () => {
    const acl = new Acl([bundled]).withLeases([lease]);
    expect(held(acl, AGENT, `${TASK}/evidence`)).toEqual(['read', 'append', 'create']);
    const elsewhere = [`${TASK}0`, `${PAY}/task`, PAY, '/fleet/secret/A', '/fleet/agent/backend-1', '/fleet'];
    expect(elsewhere.flatMap((resource) => held(acl, AGENT, resource))).toEqual([]);
    expect(held(acl, 'agent:backend-2', TASK)).toEqual([]);
  });

  test('leaves the list beneath it as it was', () => {
    const acl = new Acl([]);
    expect(acl.withLeases([lease]).entries()).toEqual([
      { ...allow(AGENT, TASK, 'read', 'append', 'create'), origin: 'lease' },
    ]);
    expect(held(acl, AGENT, TASK)).toEqual([]);
  });

  test.each([AGENT, 'role:backend'])('does not outrank a deny for %s by being deeper', (principal) => {
    const acl = settings(deny(principal, '/fleet', 'append')).withLeases([lease]);
    expect(held(acl, AGENT, TASK)).toEqual(['read', 'create']);
    expect(acl.check(AGENT, TASK, 'append').reason).toBe('explicit deny at /fleet');
  });

  test('loses a permission even to a deny that an allow in between overrides', () => {
    const acl = settings(deny('role:backend', '/fleet', 'read'), allow('role:backend', PAY, 'read')).withLeases([
      lease,
    ]);
    expect(acl.coveringDeny(AGENT, TASK, 'read').inherited_from).toBe('/fleet');
    expect(acl.entries().at(-1).allow).toEqual(['append', 'create']);
  });

  test('for the role `operator` gains nothing', () => {
    const acl = new Acl([bundled]).withLeases([{ ...lease, role: 'operator' }]);
    expect(held(acl, AGENT, '/fleet')).toEqual([]);
    expect(acl.mayDelegate(AGENT, 'qa', PAY)).toBe(false);
  });
});

describe("a project's layer", () => {
  const admins = layer('settings', { entries: [allow('role:admins', '/fleet', 'read', 'grant')] });
  const joins = layer('project', { roles: { admins: ['user:a'] } });

  test("adds members to the operator's roles within its project only, and never for grant", () => {
    const acl = new Acl([admins, joins]);
    expect(held(acl, 'user:a', TASK)).toEqual(['read']);
    expect(['/fleet', `${PAY}-dev`, '/fleet/secret/A'].flatMap((path) => held(acl, 'user:a', path))).toEqual([]);
  });

  test('makes no grant that a listing hides', () => {
    const allowed = effectivePermissions(new Acl([admins, joins]), 'user:a').filter((answer) => answer.allowed);
    expect(allowed).toMatchObject([{ resource: PAY, permission: 'read', inherited_from: '/fleet' }]);
  });

  test.each([
    ['directly', {}, { entries: [deny(OPERATOR, PAY, 'stop')] }],
    ['by its own role', {}, { roles: { x: [OPERATOR] }, entries: [deny('role:x', PAY, 'stop')] }],
    ["by the operator's role", { roles: { x: [OPERATOR] } }, { entries: [deny('role:x', PAY, 'stop')] }],
    ['by nesting', { roles: { x: [OPERATOR] }, entries: [deny('role:y', PAY, 'stop')] }, { roles: { y: ['role:x'] } }],
  ])('cannot bind the operator %s', (_, own, project) => {
    const acl = new Acl([bundled, layer('settings', own), layer('project', project)]);
    expect(held(acl, OPERATOR, TASK)).toEqual(PERMISSIONS);
  });

  test('cannot allow grant or reach outside, even if the loader were skipped', () => {
    const acl = new Acl([
      layer('project', { entries: [allow('user:a', PAY, 'grant'), allow('user:a', '/fleet', 'read')] }),
    ]);
    expect(held(acl, 'user:a', TASK)).toEqual([]);
  });
});

test('delegation lists roles for one project, and does not chain', () => {
  const project = layer('project', {
    roles: { manager: ['user:a'] },
    delegation: { manager: ['backend'], backend: ['qa'] },
  });
  const acl = new Acl([project]).withLeases([lease]);
  expect(acl.mayDelegate('user:a', 'backend', PAY)).toBe(true);
  expect(acl.mayDelegate(AGENT, 'qa', PAY)).toBe(true);
  expect(acl.mayDelegate(OPERATOR, 'anything', PAY)).toBe(true);
  expect(acl.mayDelegate('user:a', 'qa', PAY)).toBe(false);
  expect(acl.mayDelegate('user:a', 'manager', PAY)).toBe(false);
  expect(acl.mayDelegate('user:manager', 'backend', PAY)).toBe(false);
  expect(acl.mayDelegate(AGENT, 'qa', '/fleet/project/ops')).toBe(false);
});

test('without a resource, a listing has the paths of the principal and its roles, and no others', () => {
  const entries = [allow('role:backend', '/fleet/secret/A', 'read'), allow('user:b', PAY, 'read')];
  const answers = effectivePermissions(settings(...entries).withLeases([lease]), AGENT);
  expect(answers.map(({ resource }) => resource)).toEqual(
    [TASK, '/fleet/secret/A'].flatMap((path) => Array(9).fill(path)),
  );
});
