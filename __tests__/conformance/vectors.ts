import { readFileSync } from 'node:fs';

/** The cases of one file of fixtures/vectors, each with its index, so that a failure names it. */
export function readVectors(name: string) {
  const cases = JSON.parse(readFileSync(new URL(`../../fixtures/vectors/${name}.json`, import.meta.url), 'utf8'));
  const numbered = cases.map((vector, index) => ({ ...vector, index }));
  return { valid: numbered.filter(({ error }) => !error), invalid: numbered.filter(({ error }) => error) };
}
