import { chmodSync, mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, SupervisorError } from '../common/errors.ts';
import { createIfAbsent, readIfPresent } from '../system/files.ts';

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

/** Reads a private one-line file, making it first if need be. */
export function readOrCreate(stateDir: string, name: string, make: () => string): string {
  const path = join(stateDir, name);
  const existing = readIfPresent(path)?.trim();
  if (existing === '')
    throw new SupervisorError('failed', `\`${name}\` is empty`, { at: path, hint: 'remove it to get a new one' });
  if (existing !== undefined) return existing;

  createIfAbsent(path, `${make()}\n`, { mode: 0o600, flush: true });
  return readOrCreate(stateDir, name, make);
}
