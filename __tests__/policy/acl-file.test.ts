import { expect, test } from '@jest/globals';
import { checkName } from '../../lib/common/names.ts';
import { projectAclFrom, projectLimits } from '../../lib/policy/acl-file.ts';
import { projectName } from '../../lib/policy/settings-file.ts';
import { parseYaml } from '../../lib/policy/yaml/parse.ts';
import { parseSettings } from '../support/policy-text.ts';
import { faultOf } from './faults.ts';

const settings = parseSettings('acl: {roles: {staff: [role:admins], admins: [user:operator, role:staff]}}', 's', {});
const read = (text) => projectAclFrom(parseYaml(text, 'f'), projectLimits('pay', settings.acl));
const entry = (fields) =>
  JSON.stringify({ entries: [{ principal: 'role:qa', resource: '/fleet/project/pay', deny: ['read'], ...fields }] });

test("a project's layer is scoped to the project, with canonical paths", () => {
  expect(read(entry({ resource: ' /fleet//project/pay/task/t1/' }))).toMatchObject({
    origin: 'project',
    scope: '/fleet/project/pay',
    entries: [{ principal: 'role:qa', resource: '/fleet/project/pay/task/t1', allow: [], deny: ['read'] }],
  });
});

test.each([
  ...['/fleet', '/fleet/project', '/fleet/project/pay-dev', '/fleet/secret/A'].map((resource) => [
    entry({ resource }),
    /f:1:36: .* lies outside this project/,
  ]),
  [entry({ resource: '/fleet/project/pay/../other' }), /`\.\.` is not a valid/],
  [entry({ allow: ['read', 'grant'] }), /cannot allow `grant`/],
  [entry({ principal: 'user:operator' }), /cannot bind `user:operator`/],
  [entry({ principal: 'role:staff' }), /cannot bind `user:operator`, a member of `role:staff`/],
  ['roles:\n  qa: [user:alice, user:operator]', /f:2:20: .*cannot bind/],
  ['roles: {qa: [role:admins]}', /cannot bind/],
  ['roles: {qa: [alice]}', /`alice` is not a principal/],
  ['delegation: {manager: [role:qa]}', /`role:qa` is not a valid role/],
  [entry({ allow: ['reed'] }), /cannot be `reed` \(did you mean `read`/],
  [entry({ deny: undefined }), /neither `allow` nor `deny`/],
])('%s is refused', (text, fault) => {
  expect(faultOf(() => read(text))).toMatch(fault);
});

test.each([
  ['/src/pay', 'pay'],
  ['/', 'root'],
  ['/src/my app (2)', 'my-app-2-'],
  ['/src/.dotfiles', 'dotfiles'],
  ['/src/cafe\u0301 支付', 'café-支付'],
  ['/src/*\n\x1b', 'root'],
  [`/src/a${'𠮷'.repeat(60)}`, `a${'𠮷'.repeat(39)}`],
])('the project at %j is named %j', (root, name) => {
  expect(checkName('project name', projectName(root, settings))).toBe(name);
});
