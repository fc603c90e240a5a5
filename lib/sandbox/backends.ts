import type { Environment } from '../common/environment.ts';
import { RefusedError } from '../common/errors.ts';
import { findProgram } from '../system/find-program.ts';
import { LOCAL_BACKENDS, type LocalBackend } from './types.ts';

export function availableBackends(env: Environment): LocalBackend[] {
  return LOCAL_BACKENDS.filter((backend) => findProgram(backend, env.PATH) !== undefined);
}

export function backendProgram(backend: LocalBackend, env: Environment): string {
  const program = findProgram(backend, env.PATH);
  if (program === undefined) throw missingBackend(backend);
  return program;
}

export function missingBackend(backend: LocalBackend): RefusedError {
  return new RefusedError(`the sandbox backend \`${backend}\` is not on PATH`, {
    hint: `install ${backend === 'bwrap' ? 'bubblewrap' : backend}; no other sandbox is used in its place`,
  });
}
