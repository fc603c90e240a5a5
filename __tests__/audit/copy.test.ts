import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, truncateSync, watch } from 'node:fs';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterEach, describe, expect, test } from '@jest/globals';
import { restoreDecisionRecords, writeDecisionRecord } from '../../lib/audit/decision-record.ts';
import { queryChain } from '../../lib/audit/query.ts';
import { acknowledgeTear } from '../../lib/audit/verify.ts';
import { testWith } from '../support/needs.ts';
import { closeWorlds, until } from '../support/world.ts';
import { ChainWorld, event, verifyWithPython } from './support.ts';

afterEach(closeWorlds);

const remove = (path) => rmSync(path, { recursive: true });
const notes = async (world) =>
  (await world.query()).map(({ resource_id }) => resource_id).filter((id) => /^\d$/.test(id));
const DECISION = { allowed: true, effect: 'none', mode: 'enforce', reason: '', rule_id: '', subject: {} };

async function continued(vector = 'mixed') {
  const world = new ChainWorld(vector);
  await world.append(event(1), event(2), event(3));
  return world;
}

/** The chain must fail by exactly one cut, which is returned, and pass once that is acknowledged. */
async function acknowledgeCut(world) {
  const { findings } = await world.verify();
  expect(findings).toMatchObject([{ kind: 'cut' }]);
  const [{ segment, byte_offset, message }] = findings;
  await acknowledgeTear(world.options, { segment, offset: byte_offset, reason: 'known' });
  expect(await world.verify()).toMatchObject({ ok: true, stored_head: 'found' });
  return message;
}

describe('a chain that is gone', () => {
  test.each(['mixed', 'archived'])(
    'is restored byte for byte, with the %s segments that it adopted',
    async (vector) => {
      const world = await continued(vector);
      const before = world.segments.map((path) => world.read(path));
      remove(world.options.recordsDir);
      expect(await world.verify()).toMatchObject({ ok: true, events: 9, stored_head: 'found' });
      expect(world.segments.map((path) => world.read(path))).toEqual(before);
    },
  );

  test('was adopted by verifying alone', async () => {
    const world = new ChainWorld('v1');
    mkdirSync(world.options.stateDir, { recursive: true });
    await world.verify();
    remove(world.folder);
    expect(await world.verify()).toMatchObject({ ok: true, events: 6 });
  });

  test('comes back as it was archived, even by an append in the middle of that', async () => {
    const world = await continued();
    const archiveOf = (path) => join(world.folder, 'archive', `${basename(path)}.gz`);
    world.write(archiveOf(world.segments[0]), 'half written');
    await world.append(event(4));
    for (const path of world.segments) {
      world.write(archiveOf(path), gzipSync(readFileSync(path)));
      remove(path);
    }
    await world.append(event(5));
    await world.append(event(6));
    remove(world.folder);
    expect(await world.verify()).toMatchObject({ ok: true, events: 12, segments: 4 });
  });

  test('still shows a tear that it had', async () => {
    const world = await continued('torn-sealed');
    remove(world.folder);
    expect((await world.verify()).findings).toMatchObject([{ kind: 'tear' }]);
  });

  testWith('python3')('keeps what Bernstein began in its place', async () => {
    const world = await continued();
    remove(world.folder);
    await world.appendWithPython('theirs', '{"n": 1.0, "prev_hmac": "0" * 64}');
    await world.append(event(4));
    expect(await acknowledgeCut(world)).toMatch(/carried over from it: 1$/);
    expect(await notes(world)).toEqual(['1', '2', '3', '4']);
    expect(world.read(world.segments.at(-1))).toContain(`{"n": 1.0, "prev_hmac": "${'0'.repeat(64)}"}`);
  });
});

describe('a chain that has parted from its copy', () => {
  test.each([
    ['a rollback', (world) => world.edit((lines) => lines.slice(0, 1))],
    ['an emptied file', (world) => world.edit(() => [])],
    ['a removed last file', (world) => remove(world.segments.at(-1))],
    ['a removed first file', (world) => remove(world.segments[0])],
    ['a removed line', (world) => world.edit(([a, , c]) => [a, c])],
    ['an edit', (world) => world.edit(([a, b, c]) => [a, b, c.replace('tester', 'nobody')])],
  ])('by %s loses nothing, and fails until that is acknowledged, through a clean too', async (_, change) => {
    const world = await continued();
    change(world);
    await world.append(event(4));
    remove(world.folder);
    expect(await acknowledgeCut(world)).toContain("restored from the state directory's copy");
    expect(await notes(world)).toEqual(['1', '2', '3', '4']);
  });

  test('has the altered file kept as evidence', async () => {
    const world = await continued();
    world.edit((lines) => lines.map((line) => line.replace('tester', 'nobody')));
    const altered = world.read(world.segments.at(-1));
    const [, aside] = /is in (\S+);/.exec(await acknowledgeCut(world));
    expect(world.read(join(aside, basename(world.segments.at(-1))))).toBe(altered);
  });

  test('far from its end is damaged, until the copy takes its place', async () => {
    const world = await continued();
    world.edit((lines) => lines.slice(1), world.segments[0]);
    await world.append(event(4));
    expect((await world.verify()).findings).toMatchObject([{ kind: 'damage' }]);
    remove(world.folder);
    expect(await world.verify()).toMatchObject({ ok: true, events: 10 });
  });
});

test('a root that has gone stays gone, and a clone at its path gets every record', async () => {
  const world = await continued();
  const { options } = world;
  await writeDecisionRecord(options, 'qa-1', DECISION);
  remove(world.project);
  await world.append(event(4));
  await writeDecisionRecord(options, 'qa-2', DECISION);
  const isMadeAgain = world.exists('.');
  world.write('.bernstein/cloned', '');
  expect(isMadeAgain).toBe(false);
  await writeDecisionRecord(options, 'qa-3', DECISION);
  await world.append(event(5));
  expect([await notes(world), (await world.verify()).ok]).toEqual([['1', '2', '3', '4', '5'], true]);
  const records = readdirSync(world.path('.sdd/runtime/spawn_admission')).sort();
  expect(records).toEqual(['.gitignore', 'qa-1.json', 'qa-2.json', 'qa-3.json']);
});

test('decision records that have no copy yet are adopted', async () => {
  const world = new ChainWorld();
  const earlier = world.write('.sdd/runtime/spawn_admission/qa-1.json', '{}');
  world.write('.sdd/runtime/spawn_admission/.gitignore', '*\n');
  await writeDecisionRecord(world.options, 'qa-2', DECISION);
  remove(world.options.recordsDir);
  restoreDecisionRecords(world.options);
  expect(world.read(earlier)).toBe('{}');
});

test('a huge file among the decision records of a cloned project is not read or copied', async () => {
  const world = new ChainWorld();
  truncateSync(world.write('.sdd/runtime/spawn_admission/huge.json', ''), 17 * 2 ** 20);
  await writeDecisionRecord(world.options, 'qa-1', DECISION);
  const copied = readdirSync(join(world.options.stateDir, 'records/runtime/spawn_admission'));
  expect(copied.filter((name) => name.endsWith('.json'))).toEqual(['qa-1.json']);
});

test('the next launch finishes a restoring of decision records that was cut short', async () => {
  const world = new ChainWorld();
  for (const id of ['qa-1', 'qa-2']) await writeDecisionRecord(world.options, id, DECISION);
  const [first, second] = ['qa-1', 'qa-2'].map((id) => `.sdd/runtime/spawn_admission/${id}.json`);
  const before = [world.read(first), world.read(second)];
  remove(world.options.recordsDir);
  const obstacle = world.write('.sdd/runtime', 'no folder');
  expect(() => restoreDecisionRecords(world.options)).toThrow('cannot restore the decision records');
  remove(obstacle);
  // As a kill between the first record's opening and its write leaves them.
  world.write('.sdd/runtime/spawn_admission/.gitignore', '*\n');
  world.write(first, '');
  await writeDecisionRecord(world.options, 'qa-3', DECISION);
  expect([world.read(first), world.read(second)]).toEqual(before);
});

test('no draft that a kill could leave is made beside the records in the project', async () => {
  const world = new ChainWorld();
  await writeDecisionRecord(world.options, 'qa-1', DECISION);
  remove(world.options.recordsDir);
  const seen = new Set();
  const watchers = ['.sdd/audit', '.sdd/runtime/spawn_admission'].map((folder) => {
    mkdirSync(world.path(folder), { recursive: true });
    return watch(world.path(folder), (_, name) => seen.add(name));
  });
  try {
    await world.append(event(1));
    await writeDecisionRecord(world.options, 'qa-2', DECISION);
    await until(() => seen.has('qa-2.json'));
  } finally {
    for (const watcher of watchers) watcher.close();
  }
  const others = [...seen].filter((name) => !name.endsWith('.jsonl'));
  expect(others.sort()).toEqual(['.chain.lock', '.gitignore', '.key-path', 'qa-1.json', 'qa-2.json']);
});

describe('another key', () => {
  test.each(['v1', 'v2', 'archived'])("neither seals nor adopts someone else's %s chain", async (vector) => {
    const world = new ChainWorld(vector);
    world.write(world.options.keyPath, 'made-up');
    world.edit((lines) => [...lines, '{"torn']);
    const before = world.segments.map((path) => world.read(path));
    await expect(world.append(event(1))).rejects.toMatchObject({
      message: `the audit chain is signed with another key, and \`${world.options.keyPath}\` is a different one`,
      hint: expect.stringContaining(`move \`${world.folder}\` away`),
    });
    expect(world.segments.map((path) => world.read(path))).toEqual(before);
    remove(world.folder);
    await world.append(event(1));
    expect(await world.verify()).toMatchObject({ ok: true, events: 1 });
  });

  test('is not made in place of a lost one, until the folders that the hint names are moved', async () => {
    const world = await continued();
    remove(world.options.keyPath);
    remove(world.folder);
    const { hint } = await world.append(event(4)).catch((error) => error);
    expect(world.exists(world.options.keyPath)).toBe(false);
    for (const [, folder] of hint.matchAll(/`(.*?)`/g)) renameSync(folder, `${folder}.old`);
    await world.append(event(5));
    await acknowledgeCut(world);
    expect(await notes(world)).toEqual(['5']);
  });
});

testWith('python3')("whatever Bernstein's Python appends verifies, is shown, and is no tear", async () => {
  const world = new ChainWorld();
  const details = [
    '{"a": [float("nan"), float("inf"), -float("inf")], "b": \'NaN \\\\" Infinity\', "c": float("nan")}',
    '{"n": 10**400, "f": [1e308, 5e-324, -0.0], "keys": {1: 1, 2.5: 2}, "s": "\\ud800\\0", "__proto__": None}',
    '{"deep": json.loads("[" * 900 + "]" * 900)}',
    '{"long": "x" * 9_000_000}',
  ];
  for (const [index, source] of details.entries()) {
    await world.appendWithPython(`theirs-${index}`, source);
    await world.append(event(index));
  }
  expect([await world.verify(), await verifyWithPython(world)]).toMatchObject([{ ok: true, events: 8 }, 8]);
  const shown = [];
  for await (const matches of queryChain(world.options.recordsDir, { actor: 'orchestrator', limit: 9 })) {
    shown.push(...matches.map(({ json }) => JSON.parse(json).details));
  }
  expect(shown).toHaveLength(4);
  expect(shown[0]).toEqual({ a: ['NaN', 'Infinity', '-Infinity'], b: 'NaN \\" Infinity', c: 'NaN' });
});
