// What a process tells Linux about itself. Elsewhere these do nothing.
import { SupervisorError } from '../common/errors.ts';
import { libc } from './libc.ts';
import { IS_LINUX } from './processes.ts';

const PR_SET_DUMPABLE = 4;
const PR_SET_CHILD_SUBREAPER = 36;
const PR_SET_NO_NEW_PRIVS = 38;
const prctl = libc<[number, ...(string | number)[]]>('int prctl(int, ...)');

/** Closes this process's memory and environment to other processes of its user, unless that is root. */
export function hideFromOwnUser(): void {
  set(PR_SET_DUMPABLE, 0);
}

export function becomeSubreaper(): void {
  set(PR_SET_CHILD_SUBREAPER, 1);
}

/** From here on no descendant gains anything from a setuid program such as `sudo`. */
export function forbidNewPrivileges(): void {
  if (!set(PR_SET_NO_NEW_PRIVS, 1))
    throw new SupervisorError('failed', 'cannot keep the agent from regaining privileges');
}

/** koffi takes each variadic argument after its type. */
function set(option: number, value: number): boolean {
  return !IS_LINUX || prctl(option, ...[value, 0, 0, 0].flatMap((argument) => ['unsigned long', argument])) === 0;
}
