import { parseObject } from '../common/json.ts';

/** A record of the chain, and the offset at which its line ends. */
export type Head = { segment: string; offset: number; hmac: string };

/** Keeps the chain's head outside the chain, which alone cannot show that its end was cut off. */
export interface HeadStore {
  read(): Promise<string | undefined>;
  write(head: string): Promise<void>;
}

/** The last record that a supervisor wrote. Bernstein may have added others since. */
export async function storedHead(heads: HeadStore): Promise<Head | undefined> {
  const { segment, offset, hmac } = parseObject(await heads.read()) ?? {};
  const isHead = typeof segment === 'string' && typeof offset === 'number' && typeof hmac === 'string';
  return isHead ? { segment, offset, hmac } : undefined;
}
