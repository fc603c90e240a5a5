import { readFileSync } from 'node:fs';
import { libc } from './libc.ts';
import { IS_LINUX } from './processes.ts';

const memset = libc<[address: bigint, byte: number, length: bigint], void>('void memset(uintptr_t, int, size_t)');

/** `env_start` and `env_end` are fields 50 and 51 of /proc/self/stat, where the first after the name is field 3. */
const ENV_START = 50 - 3;

/** Zeroes the memory that /proc/PID/environ shows, which root can read whatever else is done. `process.env` is kept. */
export function wipeEnvironmentBlock(): void {
  if (!IS_LINUX) return;
  // Setting a variable makes the C library point at a copy, and no longer into the block.
  Object.assign(process.env, { ...process.env });
  const stat = readFileSync('/proc/self/stat', 'latin1');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [start = 0n, end = 0n] = fields.slice(ENV_START, ENV_START + 2).map(BigInt);
  memset(start, 0, end - start);
}
