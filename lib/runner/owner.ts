import { isatty } from 'node:tty';
import type { Exit } from '../common/session.ts';
import { adoptOrphans } from '../system/orphans.ts';
import { hideFromOwnUser } from '../system/prctl.ts';
import { inspectProcess } from '../system/processes.ts';
import { exitLike, setDisposition, takeStopSignal } from '../system/signals.ts';
import { Terminal } from '../system/terminal.ts';

/** In the foreground, the terminal has sent these to the agent as well. */
const FROM_KEYS: readonly NodeJS.Signals[] = ['SIGINT', 'SIGQUIT', 'SIGTSTP'];
const ASK_TO_END: readonly NodeJS.Signals[] = ['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP'];
const FORWARDED = new Set<NodeJS.Signals>([...FROM_KEYS, ...ASK_TO_END, 'SIGUSR1', 'SIGUSR2', 'SIGALRM']);

/** An agent inside bwrap is no child of ours, so no SIGCHLD tells of its suspension. */
const CHECK_WRAPPED_EVERY_MS = 250;

export interface Attended {
  /** The process that the runner started. */
  pid: number;
  /** The agent itself, which a sandbox may not have started yet. */
  agentPid(): number | undefined;
  isWrapped: boolean;
  hasExited(): boolean;
}

/** Makes this whole process stand in for one agent: its signals, its suspensions, its orphans and its terminal. */
export class Owner {
  /** Someone has asked this process to end, so a failure of the agent is no reason to restart it. */
  wasAskedToEnd = false;
  readonly adopted = adoptOrphans().adopted;
  readonly #terminal = Terminal.open();
  #attended: Attended | undefined;
  #poll: NodeJS.Timeout | undefined;

  constructor() {
    hideFromOwnUser();
    for (const signal of FORWARDED) process.on(signal, this.#onSignal);
    process.on('SIGCHLD', () => this.#followSuspension());
  }

  attend(attended: Attended): void {
    this.#attended = attended;
    if (attended.isWrapped && this.#terminal)
      this.#poll = setInterval(() => this.#followSuspension(), CHECK_WRAPPED_EVERY_MS).unref();
  }

  /** An agent that is ended in the background may touch the terminal, which would suspend its whole group. */
  stayAwake(): void {
    setDisposition('SIGTTIN', 'ignore');
    setDisposition('SIGTTOU', 'ignore');
  }

  /** A program that exits, or dies of a signal that it could have caught, leaves the terminal as it means to. */
  restoreTerminal({ signal }: Exit, wasEnded: boolean): void {
    const wasCutShort =
      wasEnded || signal === 'SIGKILL' || (signal !== null && signal !== 'SIGPIPE' && this.#terminal?.hasChangedModes);
    if (wasCutShort) this.#terminal?.restore({ screen: isatty(1) });
  }

  release(): void {
    this.#attended = undefined;
    clearInterval(this.#poll);
    setDisposition('SIGTTIN', 'default');
    setDisposition('SIGTTOU', 'default');
  }

  readonly #onSignal = (signal: NodeJS.Signals): void => {
    this.wasAskedToEnd ||= ASK_TO_END.includes(signal);
    if (this.#attended === undefined) {
      if (ASK_TO_END.includes(signal)) exitLike({ code: null, signal });
      if (signal === 'SIGTSTP') this.#suspend(signal);
    } else if (!(FROM_KEYS.includes(signal) && this.#terminal?.isForeground)) this.#forward(signal);
  };

  #forward(signal: NodeJS.Signals): void {
    if (this.#attended === undefined || this.#attended.hasExited()) return;
    const pid = this.#attended.agentPid();
    if (pid === undefined) setTimeout(() => this.#forward(signal), 5);
    else kill(pid, signal);
  }

  /** The shell waits for this process, and so gets its prompt back only if this one is suspended too. */
  #followSuspension(): void {
    const attended = this.#attended;
    if (attended === undefined || attended.hasExited() || this.#terminal === undefined) return;
    const isSuspended = (pid: number | undefined) => pid !== undefined && inspectProcess(pid)?.state === 'stopped';
    const signal =
      takeStopSignal(attended.pid) ?? (attended.isWrapped && isSuspended(attended.agentPid()) ? 'SIGSTOP' : undefined);
    if (signal === undefined) return;
    this.#suspend(signal);
    // `fg` continues the whole group. A CONT sent to this process alone is meant for the agent too.
    for (const pid of new Set([attended.pid, attended.agentPid()])) if (pid && isSuspended(pid)) kill(pid, 'SIGCONT');
  }

  /** Returns when this process is continued. */
  #suspend(signal: NodeJS.Signals): void {
    process.off('SIGTSTP', this.#onSignal);
    process.kill(process.pid, signal);
    process.on('SIGTSTP', this.#onSignal);
  }
}

function kill(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has just ended.
  }
}
