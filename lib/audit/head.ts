import { parseObject } from './record.ts';
import type { HeadStore } from './types.ts';

/** A record of the chain, and the offset at which its line ends. */
export type Head = { segment: string; offset: number; hmac: string };

/** The last record that a supervisor wrote. Bernstein may have added others since. */
export async function storedHead(heads: HeadStore): Promise<Head | undefined> {
  const { segment, offset, hmac } = parseObject((await heads.read()) ?? '') ?? {};
  const isHead = typeof segment === 'string' && typeof offset === 'number' && typeof hmac === 'string';
  return isHead ? { segment, offset, hmac } : undefined;
}

export async function storeHead(heads: HeadStore, head: Head): Promise<void> {
  await heads.write(JSON.stringify(head));
}
