import { randomBytes } from 'node:crypto';
import { constants, existsSync, lstatSync, mkdirSync, readFileSync, readSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SupervisorError } from '../common/errors.ts';
import { printable } from '../common/text.ts';
import { createIfAbsent, syncDirectory } from '../system/files.ts';
import { fillIfEmpty, recordError, withRecordFile } from './folder.ts';
import { wholeLinesOf } from './lines.ts';
import { GENESIS, parseLine } from './record.ts';
import { allSegments } from './segments.ts';
import { findEnd } from './tail.ts';

/** Says where the chain's key was last seen. It goes into a refusal's text, and decides nothing. */
const KEY_NOTE = '.key-path';

/** The key with which to continue the chains in `folders`. None is made, or used, beside records of another key. */
export async function keyFor(keyPath: string, folders: string[]): Promise<Buffer> {
  const key = existsSync(keyPath) ? readKey(keyPath) : undefined;
  const foreign: string[] = [];
  for (const folder of folders) if (await isForeign(folder, key ?? randomBytes(32))) foreign.push(folder);
  if (foreign.length === 0) return key ?? createKey(keyPath);
  // Another first launch has made the key, and signed with it, in the meantime.
  if (key === undefined && existsSync(keyPath)) return keyFor(keyPath, folders);

  const noted = foreign.map(notedKeyPath).find(Boolean);
  const theirs = noted ? `the key that was at \`${noted}\`` : 'another key';
  const ours = `\`${keyPath}\` is ${key ? 'a different one' : 'missing'}`;
  throw new SupervisorError('failed', `the audit chain is signed with ${theirs}, and ${ours}`, {
    at: foreign[0],
    hint:
      "name the chain's key with BERNSTEIN_AUDIT_KEY_PATH; if that key is lost or the chain is someone else's, " +
      `move ${foreign.map((folder) => `\`${folder}\``).join(' and ')} away`,
  });
}

export function noteKeyPath(folder: string, keyPath: string): void {
  fillIfEmpty(join(folder, KEY_NOTE), keyPath);
}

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

/** Projects share the key, and have no lock in common, so the one that is read back may be another's. */
function createKey(path: string): Buffer {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    createIfAbsent(path, randomBytes(32).toString('hex'), { mode: 0o600, flush: true });
    syncDirectory(dirname(path));
  } catch (error) {
    throw recordError('create the audit key', path, error);
  }
  return readKey(path);
}

/** Lines of another key that follow lines of this one are a tear. */
async function isForeign(folder: string, key: Buffer): Promise<boolean> {
  if ((await findEnd(folder, key)).hmac !== GENESIS) return false;
  for await (const line of wholeLinesOf(allSegments(folder)))
    if (typeof parseLine(line)?.hmac === 'string') return true;
  return false;
}

function notedKeyPath(folder: string): string | undefined {
  const path = join(folder, KEY_NOTE);
  if (!lstatSync(path, { throwIfNoEntry: false })?.isFile()) return undefined;
  const bytes = Buffer.alloc(1024);
  const size = withRecordFile(path, constants.O_RDONLY, (fd) => readSync(fd, bytes));
  return printable(bytes.toString('utf8', 0, size)).replaceAll('`', '');
}
