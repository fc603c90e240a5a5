import { hash } from 'node:crypto';

/** In hex. */
export function sha256(data: Buffer | string): string {
  return hash('sha256', data);
}
