import { readdirSync, readFileSync } from 'node:fs';
import { libc } from './libc.ts';

/** A pid is reused in time. With its start time, it names one process for good. */
export type ProcessIdentity = { pid: number; started: string };

export interface ProcessInfo extends ProcessIdentity {
  parent: number;
  group: number;
  state: 'running' | 'stopped' | 'zombie';
}

export const IS_LINUX = process.platform === 'linux';

const procListAllPids = libc<[Int32Array, number]>('int proc_listallpids(void *, int)');
const procPidInfo = libc<[number, number, number, Buffer, number]>('int proc_pidinfo(int, int, uint64_t, void *, int)');

export function listPids(): number[] {
  if (IS_LINUX) return readdirSync('/proc').map(Number).filter(Number.isInteger);
  const pids = new Int32Array(100_000);
  return [...pids.subarray(0, procListAllPids(pids, pids.byteLength))];
}

/** Undefined once the process has gone. */
export function inspectProcess(pid: number): ProcessInfo | undefined {
  return IS_LINUX ? readProcStat(pid) : readBsdInfo(pid);
}

export function ownIdentity(): ProcessIdentity {
  return { pid: process.pid, started: inspectProcess(process.pid)?.started ?? '' };
}

/** Signals the process only if its pid is still its own. */
export function signalProcess({ pid, started }: ProcessIdentity, signal: NodeJS.Signals): void {
  try {
    if (inspectProcess(pid)?.started === started) process.kill(pid, signal);
  } catch {
    // It has just ended, or is not ours to signal.
  }
}

/** This process's children, adopted ones included. */
export function ownChildren(): number[] {
  const listed = readProc(`${process.pid}/task/${process.pid}/children`);
  if (listed !== undefined) return listed.split(' ').filter(Boolean).map(Number);
  return listPids().filter((pid) => inspectProcess(pid)?.parent === process.pid);
}

/** A file under /proc, unless it has gone or is closed to this user. */
export function readProc(path: string): string | undefined {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return undefined;
  }
}

/** The fields of proc_pid_stat(5) from the third on. The name before them may itself hold spaces and parentheses. */
export function statFields(pid: number | 'self'): string[] | undefined {
  const stat = readProc(`${pid}/stat`);
  return stat ? stat.slice(stat.lastIndexOf(')') + 2).split(' ') : undefined;
}

function readProcStat(pid: number): ProcessInfo | undefined {
  const fields = statFields(pid);
  if (fields === undefined) return undefined;
  // A process whose first thread alone has ended shows as a zombie too.
  const isZombie = (fields[0] === 'Z' || fields[0] === 'X') && Number(fields[17]) <= 1;
  const state = isZombie ? 'zombie' : fields[0] === 'T' ? 'stopped' : 'running';
  return { pid, parent: Number(fields[1]), group: Number(fields[2]), started: fields[19] ?? '', state };
}

const PROC_PIDTBSDINFO = 3;
const BSD_STATES: Record<number, ProcessInfo['state']> = { 4: 'stopped', 5: 'zombie' };

/** macOS's `struct proc_bsdinfo`. */
function readBsdInfo(pid: number): ProcessInfo | undefined {
  const info = Buffer.alloc(136);
  if (procPidInfo(pid, PROC_PIDTBSDINFO, 0, info, info.length) !== info.length) return undefined;
  const state = BSD_STATES[info.readUInt32LE(4)] ?? 'running';
  return {
    pid,
    parent: info.readUInt32LE(16),
    group: info.readUInt32LE(100),
    started: info.toString('hex', 120),
    state,
  };
}
