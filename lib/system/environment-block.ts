import { isUtf8 } from 'node:buffer';
import { libc } from './libc.ts';
import { statFields } from './processes.ts';

const memcpy = libc<[to: Buffer, from: bigint, length: number], void>('void memcpy(void *, uintptr_t, size_t)');
const memset = libc<[address: bigint, byte: number, length: number], void>('void memset(uintptr_t, int, size_t)');
const getenv = libc<[name: Buffer], number | bigint>('uintptr_t getenv(void *)');
const strlen = libc<[address: number | bigint], number | bigint>('size_t strlen(uintptr_t)');
const setenv = libc<[name: Buffer, value: number | bigint, replace: number]>('int setenv(void *, uintptr_t, int)');

/** `env_start` and `env_end` are fields 50 and 51 of /proc/self/stat, where the first after the name is field 3. */
const ENV_START = 50 - 3;

/** Zeroes the memory that /proc/PID/environ shows, which root can read whatever else is done. Every variable is kept. */
export function wipeEnvironmentBlock(): void {
  const fields = statFields('self');
  if (fields === undefined) return;
  const [start = 0n, end = 0n] = fields.slice(ENV_START, ENV_START + 2).map(BigInt);
  const block = Buffer.alloc(Number(end - start));
  memcpy(block, start, block.length);
  for (const entry of block.toString('latin1').split('\0')) if (entry) moveOutOfBlock(entry.split('=', 1)[0] ?? '');
  memset(start, 0, block.length);
}

/** Node gives U+FFFD for bytes that are not UTF-8. Where it has, this puts a lone surrogate, which no true text holds. */
export function markUndecoded(name: string, value: string): string {
  const address = value.includes('\ufffd') && getenv(Buffer.from(`${name}\0`));
  if (!address) return value;
  const bytes = Buffer.alloc(Number(strlen(address)));
  memcpy(bytes, BigInt(address), bytes.length);
  return isUtf8(bytes) || bytes.toString() !== value ? value : value.replaceAll('\ufffd', '\udcff');
}

/** Setting a variable makes the C library point at a copy. `process.env` will not do: a worker's is its own. */
function moveOutOfBlock(name: string): void {
  const bytes = Buffer.from(`${name}\0`, 'latin1');
  const value = getenv(bytes);
  if (value) setenv(bytes, value, 1);
}
