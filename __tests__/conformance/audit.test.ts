import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { afterEach, expect, test } from '@jest/globals';
import { signRecord } from '../../lib/audit/record.ts';
import { acknowledgeTear } from '../../lib/audit/verify.ts';
import { ChainWorld, event, KEY } from '../audit/support.ts';
import { closeWorlds, fixture } from '../support/world.ts';

afterEach(closeWorlds);

const TEAR = { kind: 'tear', segment: '2026-09-02.jsonl', byte_offset: 1409 };
const CHAINS = {
  archived: { events: 6, findings: [] },
  mixed: { events: 6, findings: [] },
  'torn-acked': { events: 9, findings: [] },
  'torn-sealed': { events: 8, findings: [TEAR] },
  'torn-unsealed': { events: 6, findings: [TEAR] },
  v1: { events: 6, findings: [] },
  v2: { events: 6, findings: [] },
};
const linesOf = (path) => readFileSync(path, 'latin1').split('\n').slice(0, -1);

test('every chain among the vectors is tried', () => {
  expect(readdirSync(fixture('vectors/audit')).sort()).toEqual([...Object.keys(CHAINS), 'test-key.txt'].sort());
});

test.each(Object.entries(CHAINS))(
  '%s is judged as Bernstein judges it, and can be continued',
  async (name, expected) => {
    const world = new ChainWorld(name);
    expect(await world.verify()).toMatchObject({ ...expected, ok: expected.findings.length === 0 });
    expect(await world.query()).toHaveLength(expected.events);

    await world.append(event('ours'));
    expect((await world.verify()).findings).toMatchObject(expected.findings);
    for (const { segment, byte_offset } of expected.findings) {
      await acknowledgeTear(world.options, { segment, offset: byte_offset, reason: 'a crash' });
    }
    expect(await world.verify()).toMatchObject({ ok: true, stored_head: 'found' });
  },
);

test("the same events give Bernstein's lines, byte for byte", () => {
  // The third line has floats and big integers, which JavaScript cannot hold.
  const lines = new ChainWorld('v1').segments.flatMap(linesOf).filter((line) => !line.includes('"floats"'));
  expect(lines).toHaveLength(5);
  // A Date has no microseconds, so only the first line can be matched down to its signature.
  const again = (line) => {
    const record = JSON.parse(line);
    return signRecord(KEY, record.prev_hmac, record, new Date(record.timestamp)).line;
  };
  const unsigned = (text) => text.replace(/"hmac": "\w+"/, '').replace(/\d{3}Z"}$/, '');
  expect(again(lines[0])).toBe(lines[0]);
  expect(lines.map(again).map(unsigned)).toEqual(lines.map(unsigned));
});

test('a torn tail gets the seal that Bernstein gave it, in the same segment', async () => {
  const world = new ChainWorld('torn-unsealed');
  await world.append(event('ours'));
  const sealOf = (path) => {
    const { hmac, scheme, timestamp, ...seal } = JSON.parse(linesOf(path)[4]);
    return seal;
  };
  expect(sealOf(world.segments[1])).toEqual(sealOf(fixture('vectors/audit/torn-sealed/2026-09-02.jsonl')));
});

test('a changed byte, in a record or in sealed bytes, fails verification', async () => {
  const world = new ChainWorld('torn-acked');
  const path = world.segments[1];
  const original = readFileSync(path);
  const unnoticed = [];
  // The steps land on byte 1394, which is among the sealed ones.
  for (let offset = 0; offset < original.length; offset += 41) {
    writeFileSync(path, original.with(offset, original[offset] ^ 1));
    if ((await world.verify()).ok) unnoticed.push(offset);
  }
  expect(unnoticed).toEqual([]);
});
