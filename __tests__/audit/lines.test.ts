import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { splitLines } from '../../lib/audit/lines.ts';
import { authenticRecord, GENESIS, signRecord } from '../../lib/audit/record.ts';
import { event, KEY } from './support.ts';

const SEEDED = { seed: 20260901, numRuns: 100 };

test('however bytes are split into chunks, the lines are those of the whole', async () => {
  const byte = fc.constantFrom(0x0a, 0x0a, 0x0d, 0x0b, 0x00, 0x7b, 0x85, 0xe2, 0xff);
  const chunks = fc.array(fc.array(byte, { maxLength: 12 }).map((bytes) => Buffer.from(bytes)));
  await fc.assert(
    fc.asyncProperty(chunks, fc.integer({ min: 1, max: 20 }), async (chunks, limit) => {
      const whole = Buffer.concat(chunks).toString('latin1');
      const expected = [...whole.matchAll(/[^\n]*\n|[^\n]+/g)].map(({ 0: line, index }, position) => ({
        text: line.replace('\n', '').slice(0, limit),
        number: position + 1,
        start: index,
        end: index + line.length,
        terminated: line.endsWith('\n'),
      }));
      const lines = [];
      for await (const batch of splitLines(chunks, limit)) lines.push(...batch);
      expect(lines).toEqual(expected);
    }),
    SEEDED,
  );
});

test('a signed line is authentic whatever its details hold, and no edit of it is', () => {
  const lookalike = fc.constant({ hmac: GENESIS, prev_hmac: `"hmac": "${GENESIS}", ` });
  const details = fc.dictionary(fc.string({ unit: 'binary' }), fc.oneof(fc.jsonValue(), lookalike));
  const inserted = fc.string({ unit: fc.constantFrom(...' "\\{},:0\r\xff'), maxLength: 3 });
  fc.assert(
    fc.property(details, fc.nat(), fc.nat(3), inserted, (details, position, removed, inserted) => {
      const { hmac, line } = signRecord(KEY, GENESIS, event('t1', details), new Date(0));
      expect(authenticRecord(KEY, line)?.hmac).toBe(hmac);
      const at = position % (line.length + 1);
      const edited = line.slice(0, at) + inserted + line.slice(at + removed);
      expect(authenticRecord(KEY, edited) !== undefined).toBe(edited === line);
    }),
    SEEDED,
  );
});

test('a line whose signature was moved is not authentic', () => {
  const { hmac, line } = signRecord(KEY, GENESIS, event('t1'), new Date(0));
  const member = `"hmac": "${hmac}", `;
  expect(authenticRecord(KEY, `{${member}${line.replace(member, '').slice(1)}`)).toBeUndefined();
});
