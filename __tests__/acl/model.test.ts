import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Acl } from '../../lib/acl/acl.ts';
import { OPERATOR } from '../../lib/acl/types.ts';
import { allow, layer, PAY, TASK } from './layers.ts';

const INSIDE = [PAY, TASK, `${TASK}0`, `${TASK}/evidence`];
const PATHS = ['/fleet', `${PAY}-dev`, ...INSIDE];
const PRINCIPALS = [OPERATOR, 'user:a', 'agent:s1', 'agent:s2', 'role:a', 'role:b'];
const VERBS = ['read', 'append', 'grant'];
const QUESTIONS = PRINCIPALS.flatMap((who) => PATHS.flatMap((path) => VERBS.map((verb) => [who, path, verb])));

const members = fc.subarray(PRINCIPALS, { maxLength: 2 });
const anyLayer = (origin, paths, allowable) => {
  const entry = fc.record({
    principal: fc.constantFrom(...PRINCIPALS),
    resource: fc.constantFrom(...paths),
    allow: fc.subarray(allowable),
    deny: fc.subarray(VERBS, { maxLength: 1 }),
  });
  const content = fc.record({
    entries: fc.array(entry, { maxLength: 6 }),
    roles: fc.record({ a: members, b: members }),
  });
  return content.map((each) => layer(origin, each));
};
const anyLease = (session) =>
  fc.record({
    session: fc.constant(session),
    role: fc.constantFrom('a', 'b'),
    resource: fc.constantFrom(TASK, `${TASK}0`),
  });
const anyLayers = fc.tuple(
  anyLayer('settings', PATHS, VERBS),
  anyLayer('project', INSIDE, ['read', 'append']),
  anyLayer('stored', PATHS, VERBS),
);
const anyLeases = fc.tuple(anyLease('s1'), anyLease('s2'));

const covers = (ancestor, path) => `${path}/`.startsWith(`${ancestor}/`);

/** Every entry that bears on a question, found by reading them all. */
function relevantEntries(layers, [who, path, verb]) {
  const trusted = layers.filter(({ scope }) => !scope || (who !== OPERATOR && covers(scope, path)));
  const roles = trusted.filter(({ scope }) => !scope || verb !== 'grant').flatMap((each) => [...each.roles]);
  let holders = [who];
  for (const _ of roles) {
    const joined = roles.filter(([, list]) => list.some((member) => holders.includes(member)));
    holders = [who, ...joined.map(([role]) => `role:${role}`)];
  }
  return trusted
    .flatMap(({ entries }) => entries)
    .filter((entry) => holders.includes(entry.principal) && covers(entry.resource, path))
    .filter((entry) => entry.allow.includes(verb) || entry.deny.includes(verb));
}

function withNaiveLeases(layers, leases) {
  const joined = [
    ...layers,
    ...leases.map(({ session, role }) => layer('lease', { roles: { [role]: [`agent:${session}`] } })),
  ];
  const entries = leases.map(({ session, resource }) => {
    const who = `agent:${session}`;
    const undenied = (verb) => relevantEntries(joined, [who, resource, verb]).every(({ deny }) => !deny.includes(verb));
    return allow(who, resource, ...['read', 'append', 'create'].filter(undenied));
  });
  return [...joined, layer('lease', { entries })];
}

function naiveCheck(layers, question) {
  const entries = relevantEntries(layers, question).sort((a, b) => b.resource.length - a.resource.length);
  const path = entries[0]?.resource ?? null;
  const denied = entries.some(({ resource, deny }) => resource === path && deny.includes(question[2]));
  return `${question}: ${path !== null && !denied} from ${path}`;
}

test('the evaluator agrees with a model that reads every entry', () => {
  const origins = new Set();
  const agrees = fc.property(anyLayers, anyLeases, (layers, leases) => {
    const acl = new Acl(layers).withLeases(leases);
    const model = withNaiveLeases(layers, leases);
    const answers = QUESTIONS.map((question) => {
      const { allowed, inherited_from, origin } = acl.check(...question);
      origins.add(origin);
      return `${question}: ${allowed} from ${inherited_from}`;
    });
    expect(answers).toEqual(QUESTIONS.map((question) => naiveCheck(model, question)));
  });
  fc.assert(agrees, { seed: 1, numRuns: 60 });
  expect(origins).toEqual(new Set(['settings', 'project', 'stored', 'lease', null]));
});

test('the order of layers, entries, roles, members and leases changes no part of an answer', () => {
  const reversed = (each) => ({
    ...each,
    entries: each.entries.toReversed(),
    roles: new Map([...each.roles].reverse().map(([role, list]) => [role, list.toReversed()])),
  });
  const answersOf = (acl) => QUESTIONS.map((question) => JSON.stringify(acl.check(...question)));
  const same = fc.property(anyLayers, anyLeases, (layers, leases) => {
    const other = new Acl(layers.map(reversed).reverse()).withLeases(leases.toReversed());
    expect(answersOf(other)).toEqual(answersOf(new Acl(layers).withLeases(leases)));
  });
  fc.assert(same, { seed: 2, numRuns: 20 });
});
