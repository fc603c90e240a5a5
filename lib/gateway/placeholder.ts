// A caller's key must outlive a restart of the supervisor, yet reach no file. So the placeholder that the agent holds
// carries it, encrypted, and the store holds the means to open that, until the lease ends. Neither half is the key.

import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import type { Variables } from '../common/environment.ts';
import { RefusedError } from '../common/errors.ts';
import { sha256 } from '../system/sha256.ts';

/** Opens one placeholder. With the digest, whoever can read the store still cannot make one. */
export type Seal = { key: string; digest: string };

const PREFIX = 'bsp_';
const CIPHER = 'aes-256-ctr';
/** Each key encrypts one message, so the counter may always start at zero. */
const COUNTER = new Uint8Array(16);

export function sealPlaceholder(keys: Variables): { placeholder: string; seal: Seal } {
  const key = randomBytes(32);
  // The nonce keeps a placeholder unguessable when it carries no key.
  const content = JSON.stringify({ nonce: randomBytes(24).toString('base64url'), keys });
  const placeholder = PREFIX + createCipheriv(CIPHER, key, COUNTER).update(content, 'utf8').toString('base64url');
  return { placeholder, seal: { key: key.toString('hex'), digest: sha256(placeholder) } };
}

/** The digest is what authenticates a placeholder. Comparing digests tells nothing of it by the time taken. */
export function isPlaceholder(offered: string, { digest }: Seal): boolean {
  return sha256(offered) === digest;
}

/** The keys inside, or nothing for any text but the very placeholder. */
export function openPlaceholder(placeholder: string, seal: Seal): Variables | undefined {
  if (!isPlaceholder(placeholder, seal)) return undefined;
  const decipher = createDecipheriv(CIPHER, Buffer.from(seal.key, 'hex'), COUNTER);
  return JSON.parse(decipher.update(placeholder.slice(PREFIX.length), 'base64url').toString()).keys;
}

/** Three of these in one placeholder still fit the 16 KiB that a request's headers may take. */
const MAX_KEY_LENGTH = 3000;

/** A key as it goes into a header. Space around it is dropped, as an HTTP client would drop it. */
export function asProviderKey(name: string, value: string | undefined): string {
  const key = value?.trim() ?? '';
  if (key.length <= MAX_KEY_LENGTH && /^[\x20-\x7e]+$/.test(key)) return key;
  throw new RefusedError(`the value of \`${name}\` is not one line of up to ${MAX_KEY_LENGTH} ASCII characters`);
}
