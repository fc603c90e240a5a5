// A socket stays in the network namespace in which it was made, and the namespace's owner has every right over it from
// outside. So a short-lived helper makes sockets inside, and this process binds and serves them.
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { printable } from '../../common/text.ts';
import { startHelper } from '../../system/helper-program.ts';
import { isOwnNamespace, ownerOfNamespace } from '../../system/namespaces.ts';
import { packagePath } from '../../system/package.ts';
import { makeChannel, receiveDescriptors } from './socket-calls.ts';

/** Enough for the usual listeners, with some to spare. */
const BATCH = 24;
const HELPER_TIMEOUT_MS = 30_000;

export class Namespace {
  readonly #nsenter: string;
  readonly #network: number;
  /** Root's sandbox has no user namespace of its own, and a process cannot join the one that it is in. */
  readonly #owner: number[];
  readonly #spare = { tcp: [] as number[], udp: [] as number[] };
  #making: Promise<void> | undefined;
  #isClosed = false;

  /** The network namespace of the process `pid`. */
  constructor(pid: number, nsenter: string) {
    this.#nsenter = nsenter;
    this.#network = openSync(`/proc/${pid}/ns/net`, 'r');
    try {
      if (isOwnNamespace(this.#network, 'net')) throw new Error("it shares the host's network");
      this.#owner = ownerOfNamespace(this.#network);
    } catch (error) {
      closeSync(this.#network);
      throw error;
    }
  }

  /** An unbound socket inside, which is the caller's to close. */
  async take(kind: 'tcp' | 'udp'): Promise<number> {
    for (;;) {
      if (this.#isClosed) throw new Error('the sandbox has ended');
      const fd = this.#spare[kind].pop();
      if (fd !== undefined) return fd;
      this.#making ??= this.#make().finally(() => {
        this.#making = undefined;
      });
      await this.#making;
    }
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    for (const fd of [this.#network, ...this.#owner, ...this.#spare.tcp, ...this.#spare.udp]) closeSync(fd);
  }

  async #make(): Promise<void> {
    const kinds = Array.from({ length: BATCH }, (_, index) => (index + this.#spare.udp.length === 0 ? 'udp' : 'tcp'));
    const [ours, theirs] = makeChannel();
    try {
      await this.#runMaker(kinds, theirs);
      const fds = receiveDescriptors(ours, BATCH);
      if (this.#isClosed) for (const fd of fds) closeSync(fd);
      else for (const [index, fd] of fds.entries()) this.#spare[kinds[index] ?? 'tcp'].push(fd);
      if (fds.length < BATCH) throw new Error('too many files are open');
    } finally {
      closeSync(ours);
      closeSync(theirs);
    }
  }

  async #runMaker(kinds: string[], channel: number): Promise<void> {
    const user = this.#owner.length === 0 ? [] : ['--user=/proc/self/fd/5', '--preserve-credentials'];
    const maker = [process.execPath, '--', packagePath('dist/command/socket-maker.cjs'), ...kinds];
    const argv = [this.#nsenter, '--net=/proc/self/fd/4', ...user, '--', ...maker];
    const helper = startHelper(argv, {}, ['ignore', 'ignore', 'pipe', channel, this.#network, ...this.#owner]);
    const timer = setTimeout(() => helper.kill('SIGKILL'), HELPER_TIMEOUT_MS);
    const ended = Promise.all([once(helper, 'exit'), helper.stderr ? text(helper.stderr) : '']);
    const [[code, signal], said] = await ended.finally(() => clearTimeout(timer));
    if (code !== 0) throw new Error(printable(said.trim()) || `nsenter ended with ${signal ?? `code ${code}`}`);
  }
}
