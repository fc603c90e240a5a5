import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { SupervisorError } from '../common/errors.ts';
import { createIfAbsent, syncDirectory } from '../system/files.ts';
import { recordError } from './folder.ts';

/** The key is the file's trimmed bytes. They are hex digits, but Bernstein does not decode them. */
export function readKey(path: string): Buffer {
  const unusable = (why: string, hint: string) =>
    new SupervisorError('failed', `the audit key ${why}`, { at: path, hint });
  const restore = 'restore the key that signed the chain, or name it with BERNSTEIN_AUDIT_KEY_PATH';
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats === undefined) throw unusable('is missing', restore);
    if (!stats.isFile()) throw unusable('is not a file', restore);
    if (stats.mode & 0o077) throw unusable('is open to other users', 'run `chmod 600` on it');
    const key = readFileSync(path, 'latin1').replace(/^[\t-\r ]+|[\t-\r ]+$/g, '');
    if (key === '') throw unusable('is empty', restore);
    return Buffer.from(key, 'latin1');
  } catch (error) {
    throw recordError('read the audit key', path, error);
  }
}

export function readOrCreateKey(path: string): Buffer {
  try {
    if (!statSync(path, { throwIfNoEntry: false })) createKey(path);
  } catch (error) {
    throw recordError('create the audit key', path, error);
  }
  return readKey(path);
}

/** Projects share the key, and have no lock in common. */
function createKey(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  createIfAbsent(path, randomBytes(32).toString('hex'), { mode: 0o600, flush: true });
  syncDirectory(dirname(path));
}
