import { RefusedError } from '../common/errors.ts';

/** Three of these in one placeholder still fit the 16 KiB that a request's headers may take. */
const MAX_KEY_LENGTH = 3000;

/** A key as it goes into a header. Space around it is dropped, as an HTTP client would drop it. */
export function asProviderKey(name: string, value: string | undefined): string {
  const key = value?.trim() ?? '';
  if (key.length <= MAX_KEY_LENGTH && /^[\x20-\x7e]+$/.test(key)) return key;
  throw new RefusedError(`the value of \`${name}\` is not one line of up to ${MAX_KEY_LENGTH} ASCII characters`);
}
