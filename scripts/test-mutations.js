// Breaks each gate in a copy of the checkout, and requires its tests to fail: npm run test:mutations [-- WORD...].
// With words, only the mutations that have one of them in their title.
import assert from 'node:assert/strict';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { execa } from 'execa';
import { ROOT } from './support/project.js';

const NOT_COPIED = ['.git', 'dist', 'node_modules'];
/** `tests` is a file, and a pattern for the names of those in it that must fail. */
const MUTATIONS = [
  {
    title: 'admission lets a refused spawn through',
    edit: ['lib/launch/decide.ts', 'if (!admission.allowed) return', 'if (false) return'],
    tests: ['e2e/pipeline.test.ts', "cannot widen the operator's ceiling"],
  },
  {
    title: 'the lease is granted to a caller with no right to launch',
    edit: ['lib/launch/lease.ts', 'if (!acl.mayDelegate(principal, role, projectResource(project))) {', 'if (false) {'],
    tests: ['sessions/leases.test.ts', 'launches only delegated roles'],
  },
  {
    title: "the credential filter passes all of the caller's variables",
    edit: ['lib/rules/credentials/filter.ts', 'stricter === -1 ?', 'true ?'],
    tests: ['e2e/main-job.test.ts', 'embedded the child gets base variables'],
  },
  {
    title: 'the scrub keeps storage keys',
    edit: ['lib/rules/credentials/scrub.ts', 'if (isStorageKey(name)) return', 'if (false) return'],
    tests: ['e2e/pipeline.test.ts', 'storage keys still go'],
  },
  {
    title: 'the route gate checks no permission',
    edit: ['lib/server/dispatch.ts', 'access.require(requirement(fields));', ';'],
    tests: ['protocol/routes.test.ts', 'on its own task, and for nothing else'],
  },
  {
    title: 'consent: a launch goes on without it',
    edit: ['lib/launch/credentials.ts', 'if (pending.length > 0) return', 'if (false) return'],
    tests: ['e2e/consent.test.ts', 'a secret is not read for a launch that lacks consent'],
  },
  {
    title: 'consent: it passes to another directory in the same place',
    edit: ['lib/policy/standing.ts', 'accepted?.root_identity === identityOf(location.root) ?', 'true ?'],
    tests: ['e2e/consent.test.ts', 'consent does not pass to another directory'],
  },
  {
    title: 'consent: an item that was only asked for counts as granted',
    edit: ['lib/policy/standing.ts', 'granted_at !== null', 'true'],
    tests: ['e2e/consent.test.ts', 'nobody but the operator consents'],
  },
  {
    title: 'consent: revoking it keeps it',
    edit: ['lib/sessions/trust.ts', '({ trust }) => trust.revokeAll()', 'async () => {}'],
    tests: ['e2e/consent.test.ts', 'item by item, embedded'],
  },
  {
    title: "consent: a project's hosts need none",
    edit: ['lib/policy/profile/egress.ts', ".filter(consented('host'))", ''],
    tests: ['sandbox/network/egress.test.ts', 'hosts, ports and mode need consent'],
  },
  {
    title: 'egress: an unlisted host is allowed',
    edit: ['lib/rules/egress/judge.ts', "silent.some(({ mode }) => mode === 'enforce')", 'false'],
    tests: ['rules/egress/model.test.ts', 'a naive reading'],
  },
  {
    title: 'egress: a deny loses to an allow',
    edit: ['lib/rules/egress/judge.ts', 'if (isDenied(sets, patterns, port))', 'if (false)'],
    tests: ['rules/egress/model.test.ts', 'a naive reading'],
  },
  {
    title: 'egress: a wildcard leads to a private address',
    edit: ['lib/sandbox/network/gate.ts', 'judgeAddress(this.#rules, to, address, own)', 'judgeHost(this.#rules, to)'],
    tests: ['sandbox/network/network.test.ts', 'only an exact name leads to a private address'],
  },
  {
    title: 'egress: a TLS hello may name another host',
    edit: ['lib/sandbox/network/tunnel.ts', 'name === to.host ||', 'true ||'],
    tests: ['sandbox/network/network.test.ts', 'no byte passes behind a false hello'],
  },
  {
    title: "egress: the sandbox shares the host's network",
    edit: ['lib/policy/profile/egress.ts', "mode !== 'off' && network !== 'none'", 'false'],
    tests: ['sandbox/network/egress.test.ts', 'by default each way out reaches nothing'],
  },
  {
    title: 'branch rule: any branch matches',
    edit: ['lib/gateway/github/push.ts', 'fnmatch(pattern, branch)', 'true'],
    tests: ['gateway/github/push.test.ts', 'a branch must pass every list'],
  },
  {
    title: 'branch rule: the default branch may be pushed to',
    edit: ['lib/gateway/github/push.ts', 'branch === defaultBranch ?', 'false ?'],
    tests: ['gateway/github/push.test.ts', 'refs/heads/main to b+: the default branch'],
  },
  {
    title: 'branch rule: a branch may be deleted',
    edit: ['lib/gateway/github/push.ts', '/^0+$/.test(to)', 'false'],
    tests: ['gateway/github/push.test.ts', 'may not delete'],
  },
  {
    title: 'branch rule: a refused push is sent on',
    edit: ['lib/gateway/github/exchange.ts', 'if (refs[0]) {', 'if (false) {'],
    tests: ['gateway/github/gateway.test.ts', 'a push with one refused branch'],
  },
  {
    title: 'budget: it is never spent',
    edit: ['lib/common/budget.ts', '=> spent >= limit', '=> false'],
    tests: ['gateway/meter/meter.test.ts', "a role's day covers its sub-agents"],
  },
  {
    title: 'budget: requests under way do not count',
    edit: ['lib/gateway/meter/meter.ts', 'spent + held < limit', 'spent < limit'],
    tests: ['gateway/meter/meter.test.ts', '50 requests at once.*a day'],
  },
  {
    title: "budget: a sub-agent escapes its parent's",
    edit: ['lib/launch/payer.ts', '[...own, ...above.limits]', '[...own]'],
    tests: ['gateway/meter/meter.test.ts', "a sub-agent spends its parent's budget"],
  },
  {
    title: 'budget: a model with no price is free',
    edit: ['lib/gateway/meter/meter.ts', 'if (!model) return;', 'return;'],
    tests: ['gateway/meter/meter.test.ts', 'a model with no price is refused'],
  },
  {
    title: 'budget: a restart starts afresh',
    edit: ['lib/launch/payer.ts', '(earlier && payerOf(earlier).line.at(-1)) ?? id', 'id'],
    tests: ['e2e/budget.slow.ts', 'restarts go on from what was spent'],
  },
];

const words = process.argv.slice(2);
const chosen = MUTATIONS.filter(({ title }) => words.length === 0 || words.some((word) => title.includes(word)));
assert.ok(chosen.length > 0, `no mutation has \`${words.join('` or `')}\` in its title`);

const copy = mkdtempSync(join(tmpdir(), 'bernstein-mutations-'));
try {
  cpSync(ROOT, copy, { recursive: true, filter: (path) => !NOT_COPIED.includes(relative(ROOT, path)) });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  const mutants = chosen.map((mutation) => ({ ...mutation, ...sourcesOf(mutation) }));
  await build();
  assert.deepEqual(await failuresOf(mutants.map(({ tests }) => tests)), [], 'these fail with no mutation');

  for (const { title, tests, path, original, mutated } of mutants) {
    writeFileSync(path, mutated);
    await build();
    const failures = await failuresOf([tests]);
    writeFileSync(path, original);
    console.log(`${failures.length > 0 ? 'caught  ' : 'SURVIVED'}  ${title}`);
    for (const { name } of failures) console.log(`            by: ${name}`);
    if (failures.length === 0) process.exitCode = 1;
  }
} finally {
  rmSync(copy, { recursive: true, force: true });
}

function sourcesOf({ edit: [file, from, to] }) {
  const path = join(copy, file);
  const original = readFileSync(path, 'utf8');
  const parts = original.split(from);
  assert.equal(parts.length, 2, `the mutation no longer applies: ${file} must have \`${from}\` exactly once`);
  return { path, original, mutated: parts.join(to) };
}

/** A build that breaks is no catch: it throws. */
function build() {
  return execa('npm', ['run', 'build'], { cwd: copy });
}

/** The tests that fail. A file that cannot be loaded is no catch either. */
async function failuresOf(tests) {
  const report = join(copy, 'report.json');
  rmSync(report, { force: true });
  const files = tests.map(([file]) => `**/__tests__/${file}`);
  const names = tests.map(([, name]) => name).join('|');
  const options = ['--json', '--outputFile', report, '--testNamePattern', names];
  await execa('npm', ['run', 'jest', '--', '--testMatch', ...files, ...options], { cwd: copy, reject: false });

  const results = JSON.parse(readFileSync(report, 'utf8')).testResults.flatMap((file) => file.assertionResults);
  for (const [file, name] of tests) {
    assert.ok(
      results.some(({ fullName, status }) => status !== 'pending' && new RegExp(name).test(fullName)),
      `${file} ran no test called \`${name}\``,
    );
  }
  return results
    .filter(({ status }) => status === 'failed')
    .map(({ fullName, failureMessages }) => ({ name: fullName, why: failureMessages[0] }));
}
