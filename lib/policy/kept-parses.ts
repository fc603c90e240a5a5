import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { replaceFile } from '../system/files.ts';
import { BUILD_ID } from '../system/package.ts';
import { sha256 } from '../system/sha256.ts';

/**
 * What was last made of each policy file, kept in the state directory so that the next process need not parse it.
 * That directory also holds the operator's token, so whoever can write here has no need to.
 */
export class KeptParses {
  readonly #folder: string;

  constructor(stateDir: string) {
    this.#folder = join(stateDir, 'parsed');
  }

  /** `basis` is all that the result depends on, the file's hash included. The result must be plain data. */
  orElse<T>(path: string, basis: string, parse: () => T, mayKeep: (result: T) => boolean = () => true): T {
    const file = join(this.#folder, sha256(path));
    const key = `${BUILD_ID} ${basis}`;
    const kept = read<T>(file);
    if (kept?.key === key) return kept.result;
    const result = parse();
    if (result !== undefined && mayKeep(result)) this.#write(file, serialize({ key, result }));
    return result;
  }

  #write(file: string, bytes: Buffer): void {
    try {
      // Not recursive: a project that has no state yet gets none for this.
      if (!existsSync(this.#folder)) mkdirSync(this.#folder, 0o700);
      replaceFile(file, bytes, { mode: 0o600, flush: true });
    } catch {
      // The next process parses the file again.
    }
  }
}

function read<T>(file: string): { key: string; result: T } | undefined {
  try {
    return deserialize(readFileSync(file));
  } catch {
    // Absent, damaged, or written by a newer Node.
    return undefined;
  }
}
