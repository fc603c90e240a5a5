// Each local runner holds a lock on a file of its own and appends its reports there. So the supervisor can tell a live
// runner from a dead one without a clock, and finds every exit status that it was not there to hear.
import {
  appendFileSync,
  closeSync,
  existsSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { SupervisorError } from '../common/errors.ts';
import type { RunnerReport } from '../common/session.ts';
import { openIfPresent, removeIfPresent } from '../system/files.ts';
import { tryLock } from '../system/flock.ts';
import { ownIdentity, type ProcessIdentity, signalProcess } from '../system/processes.ts';

export const RUNNER_NAME = /^\d+-[a-z0-9]+$/;

/** The runner's side. */
export class RunnerFile {
  readonly name = `${process.pid}-${Math.random().toString(36).slice(2)}`;
  readonly #path: string;
  readonly #fd: number;
  readonly #identity = `${JSON.stringify(ownIdentity())}\n`;

  constructor(stateDir: string) {
    mkdirSync(join(stateDir, 'runners'), { recursive: true, mode: 0o700 });
    this.#path = pathOf(stateDir, this.name);
    this.#fd = openSync(this.#path, 'ax', 0o600);
    // Nobody probes the lock of an empty file, so it is free.
    if (!tryLock(this.#fd)) throw new SupervisorError('failed', "cannot lock the runner's file", { at: this.#path });
    appendFileSync(this.#fd, this.#identity);
  }

  record(session: string, report: RunnerReport): void {
    appendFileSync(this.#fd, `${JSON.stringify({ session, report })}\n`);
  }

  /** Drops the reports so far, which the supervisor has heard, so that endless restarts do not grow the file. */
  forgetReports(): void {
    ftruncateSync(this.#fd, this.#identity.length);
  }

  /** A supervisor that finds no file takes the runner for dead and ends the lease, so that is an order too. */
  get stopOrdered(): boolean {
    return existsSync(`${this.#path}.stop`) || !existsSync(this.#path);
  }

  /** The file stays if it holds a report that the supervisor has not heard. */
  close({ keep }: { keep: boolean }): void {
    if (!keep) removeFiles(this.#path);
    closeSync(this.#fd);
  }
}

export interface RunnerState {
  alive: boolean;
  process?: ProcessIdentity;
  /** The latest report on each of its sessions, oldest session first. */
  reports: Map<string, RunnerReport>;
}

/** The supervisor's side. Undefined when the file is still being made. */
export function readRunner(stateDir: string, name: string): RunnerState | undefined {
  const fd = openIfPresent(pathOf(stateDir, name));
  if (fd === undefined) return { alive: false, reports: new Map() };
  try {
    const start = readFileSync(fd, 'utf8');
    if (start === '') return undefined;
    // Whatever a dead runner wrote is there by now, so read on after the probe.
    const alive = !tryLock(fd, 'shared');
    const [identity, ...lines] = (start + readFileSync(fd, 'utf8')).split('\n').slice(0, -1).flatMap(parseLine);
    return { alive, process: identity, reports: new Map(lines.map(({ session, report }) => [session, report])) };
  } finally {
    closeSync(fd);
  }
}

/** A runner looks for the order by itself. CONT is for one that is suspended. */
export function orderStop(stateDir: string, name: string, runner: RunnerState): void {
  const path = `${pathOf(stateDir, name)}.stop`;
  if (!existsSync(path)) writeFileSync(path, '', { mode: 0o600 });
  if (runner.process) signalProcess(runner.process, 'SIGCONT');
}

export function listRunners(stateDir: string): string[] {
  const directory = join(stateDir, 'runners');
  return existsSync(directory) ? readdirSync(directory).filter((name) => RUNNER_NAME.test(name)) : [];
}

export function removeRunner(stateDir: string, name: string): void {
  removeFiles(pathOf(stateDir, name));
}

function removeFiles(path: string): void {
  if (existsSync(`${path}.stop`)) removeIfPresent(`${path}.stop`);
  removeIfPresent(path);
}

function pathOf(stateDir: string, name: string): string {
  return join(stateDir, 'runners', name);
}

/** A full disk can leave half a line. */
function parseLine(line: string): (ProcessIdentity & { session: string; report: RunnerReport })[] {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}
