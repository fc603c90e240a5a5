import { constants } from 'node:os';
import { getSystemErrorName } from 'node:util';
import { SupervisorError } from '../common/errors.ts';
import { errno, libc } from './libc.ts';

const flock = libc<[fd: number, operation: number]>('int flock(int, int)');

const OPERATIONS = { shared: 1, exclusive: 2 } as const;
const LOCK_NB = 4;
const LOCK_UN = 8;

/** Takes flock(2) on an open file unless someone else holds it. The kernel releases it when its holder dies. */
export function tryLock(fd: number, kind: keyof typeof OPERATIONS = 'exclusive'): boolean {
  if (flock(fd, OPERATIONS[kind] | LOCK_NB) === 0) return true;
  const code = errno();
  if (code === constants.errno.EWOULDBLOCK) return false;
  throw new SupervisorError('failed', `cannot lock a file: ${getSystemErrorName(-code)}`);
}

export function unlock(fd: number): void {
  flock(fd, LOCK_UN);
}
