import { afterEach, expect, test } from '@jest/globals';
import { parseSince } from '../../lib/common/duration.ts';
import { closeWorlds } from '../support/world.ts';
import { ChainWorld } from './support.ts';

afterEach(closeWorlds);

const ids = (records) => records.map(({ resource_id }) => resource_id);

test.each([
  [{}, ['backend-1f2e3d4c', 'tâche-1', 't1', 't2', 'qa-00c0ffee', 't3']],
  [{ limit: 4 }, ['t1', 't2', 'qa-00c0ffee', 't3']],
  [{ eventType: 'admission_refusal', limit: 1 }, ['backend-1f2e3d4c']],
  [{ eventType: 'admission' }, []],
  [{ actor: 'Zoë' }, ['tâche-1']],
  [{ actor: 'spawner', since: Date.parse('2026-09-02') }, ['qa-00c0ffee']],
])('%j gives the newest matches, oldest first, archives included', async (query, expected) => {
  expect(ids(await new ChainWorld('archived').query(query))).toEqual(expected);
});

test.each([3, 200, 290, 300])('the newest %i events of a long segment are found', async (limit) => {
  const world = new ChainWorld();
  world.seed('2026-01-01.jsonl', 300, { text: 'x'.repeat(1000) });
  const all = Array.from({ length: 300 }, (_, index) => String(index));
  expect(ids(await world.query({ limit }))).toEqual(all.slice(-limit));
});

test('reading a project with no chain creates nothing', async () => {
  const world = new ChainWorld();
  expect(await world.query()).toEqual([]);
  expect(await world.verify()).toMatchObject({ ok: true, events: 0 });
  expect(world.exists('.sdd')).toBe(false);
});

test.each([
  ['2026-09-01', '2026-09-01T00:00:00Z'],
  ['2026-09-01 12:30', '2026-09-01T12:30:00Z'],
  ['2026-09-01T23:59:57.120000Z', '2026-09-01T23:59:57.120Z'],
  ['2026-09-01T12:00:00+02:00', '2026-09-01T10:00:00Z'],
  ['90m', '2026-09-01T22:30:00Z'],
])('--since %s is %s', (text, time) => {
  expect(parseSince(text, Date.parse('2026-09-02'))).toBe(Date.parse(time));
});

test.each(['', 'yesterday', '2026', '2026-02-30', '2026-13-01', '2026-09-01T25:00', '09/01/2026', '5parsecs'])(
  '--since `%s` is a usage error',
  (text) => expect(() => parseSince(text, 0)).toThrow(expect.objectContaining({ code: 'usage' })),
);
