import { createRequire } from 'node:module';
import { compileAcl } from 'bernstein-supervisor';
import { inTurns, peer } from './tools.js';

const ROLES = 50;

/** Each task has one entry, and its evidence inherits it. On such rules, longest path and deny-overrides agree. */
const CASBIN_MODEL = `
[request_definition]
r = sub, obj, act
[policy_definition]
p = sub, obj, act, eft
[role_definition]
g = _, _
[policy_effect]
e = some(where (p.eft == allow)) && !some(where (p.eft == deny))
[matchers]
m = r.act == p.act && keyMatch(r.obj, p.obj) && g(r.sub, p.sub)`;

export async function* measure() {
  const ours = (count) => trial(count, 5000, aclOf(count));
  const times = await inTurns(
    { small: ours(100), middle: ours(10_000), large: ours(100_000), casbin: trial(10_000, 10, await casbinOf(10_000)) },
    9,
  );
  yield {
    work: 'One ACL check, 100,000 entries',
    value: times.large,
    unit: 'µs',
    baseline: times.small,
    against: '100 entries',
    atMost: 2,
  };
  yield {
    work: 'One ACL check, 10,000 entries',
    value: times.middle,
    unit: 'µs',
    baseline: times.casbin,
    against: 'casbin',
    atMost: 0.01,
  };
}

function rule(index) {
  return {
    member: `user:u${index % ROLES}`,
    role: `r${index % ROLES}`,
    resource: `/fleet/project/p${index % 10}/task/t${index}`,
    allowed: index % 7 !== 0,
  };
}

function rules(count) {
  return Array.from({ length: count }, (_, index) => rule(index));
}

/** Asks about tasks from all over the list, and checks each answer. Gives microseconds a check. */
function trial(count, checks, check) {
  const questions = Array.from({ length: checks }, (_, index) => rule((index * 7919) % count));
  return () => {
    const startedAt = performance.now();
    for (const { member, resource, allowed } of questions) {
      if (check(member, `${resource}/evidence`) !== allowed) throw new Error(`a wrong answer for ${resource}`);
    }
    return ((performance.now() - startedAt) * 1000) / checks;
  };
}

function aclOf(count) {
  const entries = rules(count).map(({ role, resource, allowed }) => ({
    principal: `role:${role}`,
    resource,
    allow: allowed ? ['read'] : [],
    deny: allowed ? [] : ['read'],
  }));
  const roles = Object.fromEntries(rules(ROLES).map(({ role, member }) => [role, [member]]));
  const acl = compileAcl({ entries, roles });
  return (principal, resource) => acl.check(principal, resource, 'read').allowed;
}

async function casbinOf(count) {
  const { newEnforcer, newModelFromString, StringAdapter } = createRequire(import.meta.url)(peer('casbin'));
  const lines = [
    ...rules(count).map(
      ({ role, resource, allowed }) => `p, role:${role}, ${resource}/*, read, ${allowed ? 'allow' : 'deny'}`,
    ),
    ...rules(ROLES).map(({ role, member }) => `g, ${member}, role:${role}`),
  ];
  const enforcer = await newEnforcer(newModelFromString(CASBIN_MODEL), new StringAdapter(lines.join('\n')));
  return (principal, resource) => enforcer.enforceSync(principal, resource, 'read');
}
