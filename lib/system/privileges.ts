import { SupervisorError } from '../common/errors.ts';
import { libc } from './libc.ts';
import { IS_LINUX } from './processes.ts';

const PR_SET_NO_NEW_PRIVS = 38;
const prctl = libc<[number, number, number, number, number]>('int prctl(int, long, long, long, long)');

/** From here on no descendant gains anything from a setuid program such as `sudo`. Linux only. */
export function forbidNewPrivileges(): void {
  if (IS_LINUX && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) !== 0) {
    throw new SupervisorError('failed', 'cannot keep the agent from regaining privileges');
  }
}
