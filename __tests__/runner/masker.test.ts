import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Masker } from '../../lib/runner/masker.ts';

function mask(secrets, chunks) {
  const masker = new Masker(secrets);
  return Buffer.concat([...chunks.map((chunk) => masker.push(Buffer.from(chunk))), masker.flush()]);
}

/** Blots out every character of every occurrence in the whole text. */
function model(secrets, text) {
  const isSecret = (index) =>
    secrets.some((secret) => [...secret].some((_, back) => back <= index && text.startsWith(secret, index - back)));
  return [...text].map((char, index) => (isSecret(index) ? '*' : char)).join('');
}

test('however the stream is cut, exactly the bytes of secrets are masked', () => {
  const word = (minLength) => fc.string({ unit: fc.constantFrom('a', 'b', 'c'), minLength, maxLength: 5 });
  const squeeze = (text) => String(text).replace(/\*+/g, '*');
  fc.assert(
    fc.property(fc.array(word(1), { maxLength: 3 }), fc.array(word(0)), (secrets, chunks) => {
      const masked = mask(secrets, chunks);
      expect(masked).toEqual(mask(secrets, [chunks.join('')]));
      expect(squeeze(masked)).toBe(squeeze(model(secrets, chunks.join(''))));
    }),
    { seed: 3, numRuns: 400 },
  );
});

test('only what could begin a secret is held back', () => {
  const masker = new Masker(['sk-123']);
  const written = ['ask sk-', '9 sk-1', '23 s'].map((chunk) => String(masker.push(Buffer.from(chunk))));
  expect([...written, String(masker.flush())]).toEqual(['ask ', 'sk-9 ', '*** ', 's']);
});

test('a character may be cut in two, and other bytes pass unchanged', () => {
  const bytes = [0xff, 0, ...Buffer.from('clé\n鍵'), 0xc3];
  const chunks = bytes.map((byte) => [byte]);
  expect([...mask(['clé\n鍵'], chunks)]).toEqual([0xff, 0, ...Buffer.from('***'), 0xc3]);
});

test('space around a value is no part of it, and an empty value masks nothing', () => {
  expect(String(mask(['sk-123\n', '', ' '], ['a sk-123 b']))).toBe('a *** b');
});
