import { appendFileSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterEach, describe, expect, test } from '@jest/globals';
import { appendEvents } from '../../lib/audit/append.ts';
import { GENESIS, signRecord } from '../../lib/audit/record.ts';
import { sealEvent } from '../../lib/audit/tears.ts';
import { acknowledgeTear } from '../../lib/audit/verify.ts';
import { closeWorlds } from '../support/world.ts';
import { ChainWorld, event, KEY } from './support.ts';

afterEach(closeWorlds);

const kinds = async (world) => (await world.verify()).findings.map(({ kind }) => kind);
const FORGED = signRecord(Buffer.from('another key'), GENESIS, event('forged'), new Date(0));
const down = () => Promise.reject(new Error('the database is down'));

/** Two segments of Bernstein's, and a third with three events of ours. It has no copy yet that could mend it. */
async function continued() {
  const world = new ChainWorld('mixed');
  await world.append(event(1), event(2), event(3));
  rmSync(world.copy, { recursive: true });
  return world;
}

/** One acknowledgement covers a tear and a cut at the same byte. */
async function acknowledgeAll(world) {
  const { findings } = await world.verify();
  for (const { segment, byte_offset } of new Map(findings.map((tear) => [tear.byte_offset, tear])).values()) {
    await acknowledgeTear(world.options, { segment, offset: byte_offset, reason: 'known' });
  }
}

function archive(world, path) {
  const archived = world.write(join(world.folder, 'archive', `${basename(path)}.gz`), gzipSync(readFileSync(path)));
  rmSync(path);
  return archived;
}

describe('a torn tail', () => {
  test.each([
    ['partial_record', '{"actor": "spa'],
    ['garbage_bytes', Buffer.alloc(20_000, 0xff)],
    ['garbage_bytes', 'two\nlines\n'],
    ['garbage_bytes', '\n'],
    ['invalid_hmac', `${FORGED.line}\n`],
    ['non_canonical', `${JSON.stringify(JSON.parse(FORGED.line))}\n`],
    ['unterminated_record', undefined],
  ])('of class %s is sealed, never cut, and fails until acknowledged', async (tear_class, bytes) => {
    const world = await continued();
    const path = world.segments.at(-1);
    if (bytes === undefined) truncateSync(path, statSync(path).size - 1);
    else appendFileSync(path, bytes);
    const torn = readFileSync(path, 'latin1');
    const tear = { kind: 'tear', segment: basename(path), byte_offset: torn.length };
    expect((await world.verify()).findings).toMatchObject([tear]);

    await world.append(event(4));
    expect(readFileSync(path, 'latin1').startsWith(torn)).toBe(true);
    expect(await world.query({ eventType: 'chain.torn_record' })).toMatchObject([{ details: { tear_class } }]);
    expect((await world.verify()).findings).toMatchObject([tear]);
    await acknowledgeAll(world);
    expect(await world.verify()).toMatchObject({ ok: true, acknowledged: 1, events: 12 });
  });

  test('is recovered from wherever a write, with its seal, stops', async () => {
    const world = new ChainWorld();
    const path = world.seed('2999-01-01.jsonl', 1);
    appendFileSync(path, '{"torn');
    await world.append(event(1));
    const whole = readFileSync(path);
    const lineEnds = [...whole.toString().matchAll(/\n/g)].flatMap(({ index }) => [index, index + 1, index + 2]);
    for (const size of [1, 100, ...lineEnds]) {
      world.write(path, whole.subarray(0, size));
      world.head = undefined;
      await world.append(event(2));
      await acknowledgeAll(world);
      expect([size, (await world.verify()).ok]).toEqual([size, true]);
    }
  });

  test('that Bernstein sealed onto a forged signature is a tear too', async () => {
    const world = new ChainWorld();
    const path = world.seed('2026-01-01.jsonl', 2);
    const torn = Buffer.from(`${FORGED.line}\n`);
    const seal = sealEvent(basename(path), statSync(path).size + torn.length, torn);
    appendFileSync(path, `${torn}${signRecord(KEY, FORGED.hmac, seal, new Date()).line}\n`);
    expect(await kinds(world)).toEqual(['tear']);
  });

  test('is what another writer with the wrong key leaves, so the chain can be mended', async () => {
    const world = await continued();
    await appendEvents(world.folder, Buffer.from('another key'), undefined, [event('stray')]);
    await world.append(event(4));
    const messages = (await world.verify()).findings.map(({ message }) => message);
    expect(messages).toContainEqual(expect.stringMatching(/whole records .* signed with another key: 2$/));
    await acknowledgeAll(world);
    expect((await world.verify()).ok).toBe(true);
  });
});

describe('a cut-off end', () => {
  test.each([
    ['the last line', ['cut'], (world) => world.edit((lines) => lines.slice(0, -1))],
    ['half of the last line', ['tear', 'cut'], (world) => world.edit((lines) => [lines[0], lines[1], '{"actor'])],
    ['every line of the last file', ['cut'], (world) => world.edit(() => [])],
    ['the last file', ['cut'], (world) => rmSync(world.segments.at(-1))],
    ['all of `.sdd`', ['cut'], (world) => rmSync(world.options.recordsDir, { recursive: true })],
  ])('shows when %s is removed, and still shows after later events', async (_, expected, cut) => {
    const world = await continued();
    cut(world);
    expect(await kinds(world)).toEqual(expected);
    await world.append(event(4), event(5), event(6));
    await world.append(event(7));
    expect(await kinds(world)).toEqual(expected);
    await acknowledgeAll(world);
    expect(await world.verify()).toMatchObject({ ok: true, stored_head: 'found' });
  });

  test('can be acknowledged before any other event, which does not excuse the next cut', async () => {
    const world = await continued();
    const { head } = world;
    world.edit((lines) => lines.slice(0, -1));
    await acknowledgeAll(world);
    expect(await kinds(world)).toEqual([]);
    world.head = head;
    await world.append(event(4));
    expect(await kinds(world)).toEqual(['cut']);
  });

  test('is not hidden by an append while the store is down', async () => {
    const world = await continued();
    const { read } = world.options.heads;
    world.edit((lines) => lines.slice(0, -1));
    world.options.heads.read = down;
    await world.append(event(4));
    expect(await world.verify()).toMatchObject({
      ok: false,
      events: 9,
      head_error: { message: 'the database is down' },
    });
    world.options.heads.read = read;
    expect(await kinds(world)).toEqual(['cut']);
  });

  test('is not hidden by archiving what is left', async () => {
    const world = await continued();
    world.edit((lines) => lines.slice(0, -1));
    for (const path of world.segments) archive(world, path);
    await world.append(event(4));
    expect(await kinds(world)).toEqual(['cut']);
  });

  test.each([
    ['a head that lags', () => {}],
    ['a head that lags into the archive', (world) => world.segments.map((path) => archive(world, path))],
  ])('is not mistaken for %s', async (_, change) => {
    const world = await continued();
    world.options.heads.write = down;
    await world.append(event(4));
    change(world);
    await world.append(event(5));
    expect(await world.verify()).toMatchObject({ ok: true, events: 11, stored_head: 'found' });
  });
});

describe('damage', () => {
  test.each([
    ['an edit', 2, 'was altered', ([a, b, c]) => [a, b.replace('task.note', 'task.nose'), c]],
    ['a removed line', 2, 'missing or out of order', ([a, , c]) => [a, c]],
    ['a removed first line', 1, 'missing or out of order', (lines) => lines.slice(1)],
    ['a repeated line', 2, 'missing or out of order', (lines) => [lines[0], ...lines]],
    ['an added line', 2, 'was altered', ([a, ...rest]) => [a, `${FORGED.line}\n`, ...rest]],
    ['a lost LF', 3, 'lacks its LF', ([a, b, c]) => [a, b, c.trimEnd()]],
    ['CRLF', 1, 'ends in CRLF', (lines) => lines.map((line) => line.replace('\n', '\r\n'))],
    ['a BOM', 1, 'byte order mark', (lines) => ['\xef\xbb\xbf', ...lines]],
  ])('by %s is reported once, at its line', async (_, line, message, change) => {
    const world = new ChainWorld('v1');
    world.edit(change, world.segments[0]);
    expect(await world.verify()).toMatchObject({
      ok: false,
      findings: [{ kind: 'damage', segment: '2026-09-01.jsonl', line, message: expect.stringContaining(message) }],
    });
  });

  test('by a removed first file, or a truncated archive, is reported', async () => {
    const world = new ChainWorld('v1');
    const archived = archive(world, world.segments[0]);
    truncateSync(archived, 300);
    expect((await world.verify()).findings).toMatchObject([{ message: expect.stringContaining('cannot be unpacked') }]);
    await expect(world.query()).rejects.toMatchObject({ at: archived });
    rmSync(archived);
    expect(await kinds(world)).toEqual(['damage']);
  });

  test('cannot be acknowledged, and neither can a tear that has not happened', async () => {
    const world = new ChainWorld('v1');
    world.edit((lines) => lines.slice(1));
    const acknowledgement = { segment: '2026-09-02.jsonl', offset: 0, reason: 'please' };
    await expect(acknowledgeTear(world.options, acknowledgement)).rejects.toThrow('no unacknowledged tear at byte 0');
    expect(world.events('chain.tear_acknowledged')).toEqual([]);
  });

  test('in many places is listed up to a limit', async () => {
    const world = new ChainWorld();
    world.seed('2026-01-01.jsonl', 210);
    world.edit((lines) => lines.filter((_, index) => index % 2 === 1));
    const { findings, omitted_findings } = await world.verify();
    expect([findings.length, omitted_findings]).toEqual([100, 5]);
  });

  test("is what another key's chain shows, and not a tear to acknowledge", async () => {
    const world = new ChainWorld('v1');
    world.write(world.options.keyPath, 'another key');
    expect(await kinds(world)).toEqual(['damage', 'damage']);
  });
});
