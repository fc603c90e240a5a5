import { setTimeout as delay } from 'node:timers/promises';
import { monotonicMs } from '../system/clock.ts';
import { hasMark } from '../system/process-mark.ts';
import {
  inspectProcess,
  listPids,
  type ProcessIdentity,
  type ProcessInfo,
  signalProcess,
} from '../system/processes.ts';

/** A process that SIGKILL cannot end, or that is not ours to signal, is given up on after this. */
const KILL_TIMEOUT_MS = 5000;

/** What only the process that started the agent knows. */
interface Leads {
  adopted?(): number[];
  /** Every pid handed out since just before that, while those are few. */
  newPids?(): number[] | undefined;
}

/** Everything that descends from one agent: what bears its mark, what was adopted, and whatever is beneath those. */
export class ProcessTree {
  readonly #mark: number;
  readonly #adopted: () => number[];
  readonly #newPids: () => number[] | undefined;
  /** Remembered, so that a member stays one when the parent by which it was found has gone. */
  #members: ProcessIdentity[];

  constructor(
    mark: number,
    root: ProcessIdentity | undefined,
    { adopted = () => [], newPids = () => undefined }: Leads = {},
  ) {
    this.#mark = mark;
    this.#members = root ? [root] : [];
    this.#adopted = adopted;
    this.#newPids = newPids;
  }

  /** The live members, as of now. */
  scan(): ProcessInfo[] {
    const pids = listPids().filter((pid) => pid !== process.pid);
    const found = new Set([
      ...this.#remembered().map(({ pid }) => pid),
      ...this.#adopted(),
      ...pids.filter((pid) => hasMark(pid, this.#mark)),
    ]);
    const table = found.size > 0 ? pids.flatMap((pid) => inspectProcess(pid) ?? []) : [];
    // A Set's iterator also visits what is added on the way.
    for (const pid of found) for (const child of table) if (child.parent === pid) found.add(child.pid);
    const members = table.filter(({ pid, state }) => found.has(pid) && state !== 'zombie');
    this.#members = members;
    return members;
  }

  /** A process that forks and exits between the listing and the look at it escapes one scan, but not adoption. */
  isEmpty(): boolean {
    if (this.#adopted().length > 0) return false;
    const looksEmpty = this.#isPlainlyEmpty() || (this.scan().length === 0 && this.scan().length === 0);
    return looksEmpty && this.#adopted().length === 0;
  }

  /** TERM once to each, and after the grace period KILL until none is left. */
  async end(graceMs: number): Promise<void> {
    const asked = new Set<number>();
    const ask = (members: ProcessInfo[]) => {
      askToEnd(members);
      for (const { pid } of members) asked.add(pid);
    };
    ask(this.scan());
    // What a clean-up handler starts is left to finish. A latecomer whose parent has gone is no such thing.
    const askOrphans = (members: ProcessInfo[]) =>
      ask(members.filter(({ pid, parent }) => !asked.has(pid) && !members.some((other) => other.pid === parent)));
    if (await this.#isGoneWithin(graceMs, askOrphans)) return;
    await this.#isGoneWithin(KILL_TIMEOUT_MS, (members) => {
      for (const member of members) signalProcess(member, 'SIGKILL');
    });
  }

  #remembered(): ProcessIdentity[] {
    return this.#members.filter(({ pid, started }) => inspectProcess(pid)?.started === started);
  }

  /** After a short command: no process born since its start has its mark, and none was born while we looked. */
  #isPlainlyEmpty(): boolean {
    const pids = this.#newPids();
    if (pids === undefined || this.#remembered().length > 0) return false;
    return !pids.some((pid) => hasMark(pid, this.#mark)) && this.#newPids()?.length === pids.length;
  }

  async #isGoneWithin(milliseconds: number, treat: (members: ProcessInfo[]) => void): Promise<boolean> {
    const deadline = monotonicMs() + milliseconds;
    for (let pause = 2; monotonicMs() < deadline; pause = Math.min(pause * 2, 50)) {
      const members = this.scan();
      if (members.length === 0 && this.isEmpty()) return true;
      treat(members);
      await delay(pause);
    }
    return false;
  }
}

/** A suspended process acts on TERM only once it runs again. */
export function askToEnd(members: readonly ProcessIdentity[]): void {
  for (const member of members) signalProcess(member, 'SIGTERM');
  for (const member of members) signalProcess(member, 'SIGCONT');
}
