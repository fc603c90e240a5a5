// Listing /proc takes longer than a short command runs. While few processes have been born, their pids can be counted off.
import { readProc } from './processes.ts';

/** Far fewer than the smallest `pid_max`, so the pids cannot have come full circle. */
const FEW = 100;

/** Call it before starting a process. The result lists every pid handed out since, unless it cannot be sure. Linux only. */
export function watchNewPids(): () => number[] | undefined {
  const [forksBefore, first] = [countForks(), lastPid() + 1];
  return () => {
    const count = lastPid() + 1 - first;
    const isSure = count > 0 && count <= FEW && countForks() - forksBefore <= FEW;
    return isSure ? Array.from({ length: count }, (_, index) => first + index) : undefined;
  };
}

/** This and the count are NaN where /proc cannot be read, and then nothing is sure. */
function lastPid(): number {
  return Number(readProc('sys/kernel/ns_last_pid'));
}

function countForks(): number {
  return Number(/^processes (\d+)/m.exec(readProc('stat') ?? '')?.[1]);
}
