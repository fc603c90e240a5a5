import { createHash } from 'node:crypto';

/** A function from `limit` to a whole number below it. A seed fixes the choices, though not how processes interleave. */
export function seeded(seed) {
  let drawn = 0;
  return (limit) => {
    const digest = createHash('sha256').update(`${seed} ${drawn++}`).digest();
    return Math.floor((digest.readUInt32BE() / 2 ** 32) * limit);
  };
}
