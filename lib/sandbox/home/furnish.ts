// Prepares the private home from outside. An agent can write all of it, also meanwhile, so no link in it is followed.
import {
  closeSync,
  constants,
  mkdirSync,
  openSync,
  readlinkSync,
  renameSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { errnoOf } from '../../common/errors.ts';
import { isObject, parseObject } from '../../common/json.ts';
import { readIfPresent, removeIfPresent, replaceFile } from '../../system/files.ts';
import { IS_LINUX } from '../../system/processes.ts';
import { type MountTable, mountAbove, sortedMounts } from '../mount-table.ts';
import { entryIfReachable, readPlain } from '../paths.ts';
import { fileName } from './homes.ts';

/** A file that the agent gets a copy of. With no text, the host has none. A default is written only where there is none. */
export type Seed = { path: string; text: string | undefined; isDefault?: boolean };

/** Makes the mount points and links that lie in directories of the sandbox's own, and brings the copies up to date. */
export function furnish(table: MountTable, store: string, seeds: readonly Seed[]): void {
  const at = (path: string, act: (entry: string) => void) => {
    const [top, { source, exposure } = {}] = mountAbove(table, dirname(path)) ?? [];
    if (top && source && (exposure === 'private' || exposure === 'hidden')) within(source, relative(top, path), act);
  };
  for (const [path, { exposure, source = path }] of sortedMounts(table)) {
    if (exposure === 'private') mkdirSync(source, { recursive: true, mode: 0o700 });
    at(path, exposure === 'fresh' || entryIfReachable(source)?.isDirectory() ? makeDirectory : makeFile);
  }
  for (const [path, target] of table.links) at(path, (entry) => makeLink(entry, target));
  for (const { path, text, isDefault } of seeds) {
    if (mountAbove(table, path)?.[1].exposure !== 'private' || table.links.has(path)) continue;
    if (isDefault) {
      at(path, (entry) => update(entry, text, text));
      continue;
    }
    const record = join(store, 'carried', fileName(path));
    const last = readIfPresent(record);
    if (text === undefined && last === undefined) continue;
    at(path, (entry) => update(entry, last, text));
    if (text === last) continue;
    mkdirSync(dirname(record), { recursive: true });
    if (text === undefined) removeIfPresent(record);
    else replaceFile(record, text);
  }
}

/** The agent's changes are kept until the host's file changes. In JSON they are kept wherever the host's has not. */
function update(entry: string, last: string | undefined, text: string | undefined): void {
  if (text === last && entryIfReachable(entry)?.isFile()) return;
  const [base, host, own] = [last ?? '{}', text, readPlain(entry)?.toString()].map(parseObject);
  if (text === undefined || !entryIfReachable(entry)?.isFile()) clear(entry);
  if (text !== undefined)
    replaceFile(entry, base && host && own ? JSON.stringify(merged(base, host, own), null, 2) : text);
}

type Fields = Record<string, unknown>;

function merged(base: Fields, host: Fields, own: Fields): Fields {
  const entries = [...new Set([...Object.keys(own), ...Object.keys(host)])].map((key) => {
    const [was = {}, theirs, ours] = [base[key], host[key], own[key]];
    if (isDeepStrictEqual(base[key], theirs)) return [key, ours];
    return [key, isObject(was) && isObject(theirs) && isObject(ours) ? merged(was, theirs, ours) : theirs];
  });
  return Object.fromEntries(entries);
}

/** Calls `act` with a name for `path` whose parents are real directories below `top`, whatever happens to them later. */
function within(top: string, path: string, act: (entry: string) => void): void {
  const fd = openSync(top, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
  try {
    const [first = ''] = path.split('/');
    const entry = join(IS_LINUX ? `/proc/self/fd/${fd}` : top, first);
    if (path === basename(path)) act(entry);
    else {
      makeDirectory(entry);
      within(entry, path.slice(first.length + 1), act);
    }
  } finally {
    closeSync(fd);
  }
}

function makeDirectory(entry: string): void {
  make(
    entry,
    (found) => found.isDirectory(),
    () => mkdirSync(entry, 0o700),
  );
}

function makeFile(entry: string): void {
  make(
    entry,
    (found) => found.isFile(),
    () => writeFileSync(entry, '', { mode: 0o600, flag: 'wx' }),
  );
}

function makeLink(entry: string, target: string): void {
  make(
    entry,
    (found) => found.isSymbolicLink() && readlinkSync(entry) === target,
    () => symlinkSync(target, entry),
  );
}

function make(entry: string, isRight: (found: Stats) => boolean, create: () => void): void {
  const found = entryIfReachable(entry);
  if (found && isRight(found)) return;
  if (found) clear(entry);
  try {
    create();
  } catch (error) {
    // Another launch is making the same.
    if (errnoOf(error) !== 'EEXIST') throw error;
  }
}

/** A directory may hold the agent's work, so it is only moved aside. */
function clear(entry: string): void {
  if (entryIfReachable(entry)?.isDirectory()) renameSync(entry, `${entry}.${Date.now()}`);
  else removeIfPresent(entry);
}
