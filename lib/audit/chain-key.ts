import { randomBytes } from 'node:crypto';
import { closeSync, constants, existsSync, lstatSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { SupervisorError } from '../common/errors.ts';
import { printable } from '../common/text.ts';
import { fillIfEmpty, openRecordFile } from './folder.ts';
import { readKey, readOrCreateKey } from './key.ts';
import { wholeLinesOf } from './lines.ts';
import { GENESIS, parseObject } from './record.ts';
import { allSegments } from './segments.ts';
import { findEnd } from './tail.ts';

/** Says where the chain's key was last seen. It goes into a refusal's text, and decides nothing. */
const KEY_NOTE = '.key-path';

/** The key with which to continue the chains in `folders`. None is made, or used, beside records of another key. */
export async function keyFor(keyPath: string, folders: string[]): Promise<Buffer> {
  const key = existsSync(keyPath) ? readKey(keyPath) : undefined;
  const foreign: string[] = [];
  for (const folder of folders) if (await isForeign(folder, key ?? randomBytes(32))) foreign.push(folder);
  if (foreign.length === 0) return key ?? readOrCreateKey(keyPath);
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

/** Lines of another key that follow lines of this one are a tear. */
async function isForeign(folder: string, key: Buffer): Promise<boolean> {
  if ((await findEnd(folder, key)).hmac !== GENESIS) return false;
  for await (const line of wholeLinesOf(allSegments(folder)))
    if (typeof parseObject(line)?.hmac === 'string') return true;
  return false;
}

function notedKeyPath(folder: string): string | undefined {
  const path = join(folder, KEY_NOTE);
  if (!lstatSync(path, { throwIfNoEntry: false })?.isFile()) return undefined;
  const fd = openRecordFile(path, constants.O_RDONLY);
  try {
    const bytes = Buffer.alloc(1024);
    return printable(bytes.toString('utf8', 0, readSync(fd, bytes))).replaceAll('`', '');
  } finally {
    closeSync(fd);
  }
}
