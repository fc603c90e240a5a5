import { closeSync, constants, fstatSync, lstatSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { errnoOf, PolicyError } from '../common/errors.ts';
import { packagePath } from '../system/package.ts';
import type { Field } from './yaml/field.ts';
import { parseYaml } from './yaml/parse.ts';

const MEGABYTE = 1024 * 1024;
export const POLICY_LIMIT = MEGABYTE;
export const ACL_LIMIT = 16 * MEGABYTE;

export const BUNDLED_ACL = packagePath('config/acl/default.yaml');
export const BUNDLED_CREDENTIALS = packagePath('config/credential-policies/default.yaml');

/** Read at the start: an upgrade removes them for a while, and with no credential policy nothing would be filtered. */
const BUNDLED = new Map([BUNDLED_ACL, BUNDLED_CREDENTIALS].map((path) => [path, readFileSync(path)]));

/** Reads and parses a file as it is at this instant. An absent or empty one gives `undefined`. */
export function readDocument(path: string, limit = POLICY_LIMIT): Field<unknown> | undefined {
  const bytes = readPolicyBytes(path, limit);
  return bytes && decodeDocument(bytes, path);
}

export function decodeDocument(bytes: Uint8Array, path: string): Field<unknown> | undefined {
  try {
    return parseYaml(new TextDecoder('utf-8', { fatal: true }).decode(bytes), path);
  } catch (error) {
    if (errnoOf(error) !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
    throw new PolicyError('the file is not UTF-8 text', { at: path, hint: 'save it with the encoding UTF-8' });
  }
}

/** Only a path with nothing at it is absent. Whatever else cannot be read is an error, or a gate would vanish. */
export function readPolicyBytes(path: string, limit: number): Buffer | undefined {
  try {
    return BUNDLED.get(path) ?? (lstatSync(path, { throwIfNoEntry: false }) && readBounded(path, limit));
  } catch (error) {
    if (error instanceof PolicyError) throw error;
    if (errnoOf(error) === 'ENOTDIR') return undefined;
    const [, reason] = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
    throw new PolicyError(`cannot read the file: ${reason}`, {
      at: path,
      hint: 'check its permissions and, if it is a link, its target',
      cause: error,
    });
  }
}

function readBounded(path: string, limit: number): Buffer {
  // Opening a named pipe would otherwise wait for a writer.
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(fd);
    // A sandbox's mount point may be an empty directory.
    if (stats.isDirectory() && readdirSync(path).length === 0) return Buffer.alloc(0);
    if (!stats.isFile()) throw new PolicyError('this is not a regular file', { at: path, hint: 'move it away' });
    if (stats.size <= limit) return stats.size === 0 ? Buffer.alloc(0) : readFileSync(fd);
    throw new PolicyError(`the file is larger than ${limit / MEGABYTE} MB`, {
      at: path,
      hint: 'shorten it: a pattern or a role can stand for many entries',
    });
  } finally {
    closeSync(fd);
  }
}
