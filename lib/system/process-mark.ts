// Marks a process and everything it starts, so that the tree can be found even after its parent has been killed.
// The mark is the soft limit RLIMIT_LOCKS, which Linux has not enforced since 2.4.25. Unlike a variable or a process
// group, it survives `env -i` and `setsid`.
import { libc } from './libc.ts';
import { IS_LINUX } from './processes.ts';

const RLIMIT_LOCKS = 10;
/** musl has only the plain name. On a 32-bit glibc, that one takes 32-bit limits. */
const PRLIMIT = process.arch === 'arm' ? 'prlimit64' : 'prlimit';
const prlimit = libc<[number, number, BigUint64Array | null, BigUint64Array | null]>(
  `int ${PRLIMIT}(int, int, void *, void *)`,
);

export function newMark(): number {
  return 2 ** 52 + Math.floor(Math.random() * 2 ** 52);
}

/** Whatever `start` starts before it returns bears the mark, where the system allows that. */
export function withMark<Result>(mark: number, start: () => Result): Result {
  const before = limitsOf(0);
  if (before === undefined) return start();
  prlimit(0, RLIMIT_LOCKS, BigUint64Array.of(BigInt(mark), before[1] ?? 0n), null);
  try {
    return start();
  } finally {
    prlimit(0, RLIMIT_LOCKS, before, null);
  }
}

export function hasMark(pid: number, mark: number): boolean {
  return limitsOf(pid)?.[0] === BigInt(mark);
}

function limitsOf(pid: number): BigUint64Array | undefined {
  const limits = new BigUint64Array(2);
  return IS_LINUX && prlimit(pid, RLIMIT_LOCKS, null, limits) === 0 ? limits : undefined;
}
