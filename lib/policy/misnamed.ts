import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { PolicyError } from '../common/errors.ts';
import { reallyExists } from '../system/placeholder.ts';
import { ACL_FILE, PROJECT_FILE } from './candidates.ts';

/** The text is searched and not parsed, since finding the root loads no parser. A NUL means that it cannot be told. */
const GATES = {
  [PROJECT_FILE]: /\0|^[^#\n]*\badmission["']? *:/m,
  [ACL_FILE]: /\0|^[^#\n]*\b(entries|roles|delegation)["']? *:/m,
};

export type GateFile = keyof typeof GATES;

/** Refuses a gate that was saved as `.yml`, which would otherwise read as no gate. */
export function refuseMisnamed(root: string, file: GateFile): void {
  if (!isMisnamed(root, file)) return;
  throw new PolicyError('this file holds a policy, but is not read under this name', {
    at: misnamedPath(root, file),
    hint: `rename it to ${file}`,
  });
}

export function isMisnamed(root: string, file: GateFile): boolean {
  const path = misnamedPath(root, file);
  if (!reallyExists(path) || reallyExists(join(root, file))) return false;
  try {
    return statSync(path).isFile() && GATES[file].test(readFileSync(path, 'utf8'));
  } catch {
    // What cannot be read may hold a gate.
    return true;
  }
}

export function misnamedPath(root: string, file: GateFile): string {
  return join(root, file.replace(/\.yaml$/, '.yml'));
}
