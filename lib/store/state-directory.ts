import { chmodSync, linkSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errnoOf, messageOf, SupervisorError } from '../common/errors.ts';
import { readIfPresent } from '../system/files.ts';

export function prepareStateDirectory(stateDir: string): void {
  try {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    if (statSync(stateDir).mode & 0o077) chmodSync(stateDir, 0o700);
  } catch (error) {
    throw new SupervisorError('failed', `cannot use the state directory: ${messageOf(error)}`, {
      hint: 'set XDG_STATE_HOME to a writable directory',
    });
  }
}

export function readOperatorToken(stateDir: string): string | undefined {
  return readIfPresent(join(stateDir, 'operator.token'))?.trim();
}

/** Reads a private one-line file, making it first if need be. Of several that race to make it, one wins whole. */
export function readOrCreate(stateDir: string, name: string, make: () => string): string {
  const path = join(stateDir, name);
  const existing = readIfPresent(path)?.trim();
  if (existing === '')
    throw new SupervisorError('failed', `\`${name}\` is empty`, { at: path, hint: 'remove it to get a new one' });
  if (existing !== undefined) return existing;

  const draft = `${path}.${process.pid}`;
  try {
    writeFileSync(draft, `${make()}\n`, { mode: 0o600, flush: true });
    linkSync(draft, path);
  } catch (error) {
    if (errnoOf(error) !== 'EEXIST') throw error;
  } finally {
    rmSync(draft, { force: true });
  }
  return readOrCreate(stateDir, name, make);
}
