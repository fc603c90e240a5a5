// A policy that was saved under nearly the right name, or in nearly the right place, would read as no policy.

import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { distance } from 'fastest-levenshtein';
import { PolicyError } from '../common/errors.ts';
import { POLICY_FILES, type PolicyKind } from './candidates.ts';

const MAX_BYTES = 16 * 1024 * 1024;

/** For each kind of file: where else it is put, and what gives it away. */
const KINDS = {
  project: { folders: ['.', '.bernstein'], holds: hasKey('admission') },
  credentials: { folders: ['.', '.bernstein', '.sdd/config'], holds: hasKey('known_keys|agents|roles') },
  profile: { folders: ['.bernstein'], holds: hasKey('sandbox|broker|passthrough|egress|github|budget|roles') },
  acl: {
    folders: ['.bernstein', '.'],
    holds: (text: string, folder: string) =>
      // At the top of a repository, `acl.yaml` is as likely to be some other program's.
      folder === '.' ? text.includes('/fleet/project/') : hasKey('entries|roles|delegation')(text),
  },
};

/** Call this when `directory` has no policy of this kind under a name that is read. */
export function refuseMisnamed(directory: string, kind: PolicyKind): void {
  const { name, read } = POLICY_FILES[kind];
  const { folders, holds } = KINDS[kind];
  const isRead = (path: string) => read.some((right) => join(directory, right) === path);
  for (const folder of folders) {
    const stray = nearMisses(join(directory, folder), read).find(
      (path) => !isRead(path) && mayHold(path, (text) => holds(text, folder)),
    );
    if (stray) throw misnamed(stray, name);
  }
}

/** Call this when there are no settings at `path`. */
export function refuseMisnamedSettings(path: string): void {
  const stray = nearMisses(dirname(path), [path]).find((other) => other !== path && mayHold(other, hasKey('\\w+')));
  if (stray) throw misnamed(stray, basename(path));
}

export function mayHoldGate(path: string): boolean {
  return existsSync(path) && mayHold(path, KINDS.project.holds);
}

function misnamed(path: string, name: string): PolicyError {
  return new PolicyError('this file holds a policy, but is not read under this name', {
    at: path,
    hint: `rename it to ${name}`,
  });
}

/** The entries that differ from one of `names` by case, punctuation, the extension or a slip of the hand. */
function nearMisses(folder: string, names: readonly string[]): string[] {
  const stems = names.map((name) => stemOf(basename(name))).filter((stem) => stem !== 'default');
  const isNear = (stem: string) => stems.some((right) => distance(stem, right) <= (right.length > 4 ? 2 : 1));
  return entriesOf(folder)
    .filter((entry) => /\.(ya?ml|json)(\.txt)?\s*$/i.test(entry) && isNear(stemOf(entry)))
    .map((entry) => join(folder, entry));
}

function stemOf(name: string): string {
  return name.toLowerCase().replace(/(\.(ya?ml|json|txt))+\s*$|[^a-z\d]/g, '');
}

function entriesOf(folder: string): string[] {
  try {
    return existsSync(folder) ? readdirSync(folder) : [];
  } catch {
    // It is a file, or may be passed through and not listed.
    return [];
  }
}

/** The text is searched and not parsed, since finding the root loads no parser. A NUL means that it cannot be told. */
function hasKey(names: string): (text: string) => boolean {
  const pattern = new RegExp(`\\0|^[^#\\n]*?\\b(${names})["']? *:`, 'm');
  return (text) => pattern.test(text);
}

/** What cannot be read may hold anything. */
function mayHold(path: string, holds: (text: string) => boolean): boolean {
  try {
    const stats = statSync(path);
    return stats.isFile() && (stats.size > MAX_BYTES || holds(readFileSync(path, 'utf8')));
  } catch {
    return true;
  }
}
