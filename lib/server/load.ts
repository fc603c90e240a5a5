// What an agent's requests make the supervisor hold: bodies that it has sent, and answers that it has not read.
import type { ServerResponse } from 'node:http';
import { SupervisorError } from '../common/errors.ts';
import { monotonicMs } from '../system/clock.ts';

const MIB = 1024 * 1024;
const MIB_OF_A_LEASE = 8;
const MIB_OF_A_TREE = 64;

/** This is also what bounds an agent's connections. */
const BYTES_OF_A_REQUEST = 32 * 1024;

/** Reading a body takes time too, so it counts for at least this long. */
const BODY_COUNTS_MS = 1000;

const heldBy = new Map<string, number>();

/** One request's share. It ends when its answer has left, or its connection has. */
export class Load {
  readonly #gone = new AbortController();
  #accounts: { key: string; who: string; mebibytes: number }[] = [];
  #bytes = 0;
  #bodyBytes = 0;
  #bodyReadAt = 0;
  #hasEnded = false;

  constructor(response: ServerResponse) {
    response.once('close', () => {
      this.#hasEnded = true;
      if (!response.writableEnded) this.#gone.abort();
      if (!this.isAgents) return;
      this.#change(this.#bodyBytes - this.#bytes);
      const left = Math.max(0, this.#bodyReadAt + BODY_COUNTS_MS - monotonicMs());
      if (this.#bodyBytes > 0) setTimeout(() => this.#change(-this.#bodyBytes), left).unref();
    });
  }

  /** Fires when the caller has gone without its answer. */
  get signal(): AbortSignal {
    return this.#gone.signal;
  }

  get isAgents(): boolean {
    return this.#accounts.length > 0;
  }

  /** `root` is the session at the top of the agent's tree, or launching sub-agents would multiply its share. */
  countAgainst(principal: string, root: string): void {
    this.#accounts = [
      { key: principal, who: 'a lease', mebibytes: MIB_OF_A_LEASE },
      { key: `tree:${root}`, who: 'an agent and its sub-agents', mebibytes: MIB_OF_A_TREE },
    ];
    this.hold(BYTES_OF_A_REQUEST);
  }

  /** Refuses what would take the caller past a limit. */
  hold(bytes: number): void {
    const full = this.#accounts.find(({ key, mebibytes }) => (heldBy.get(key) ?? 0) + bytes > mebibytes * MIB);
    if (full) {
      const message = `${full.who} may have ${full.mebibytes} MiB of recent requests and unread answers`;
      throw new SupervisorError('rate_limited', message, { hint: 'read the answers, slow down and try again' });
    }
    this.add(bytes);
  }

  holdBody(bytes: number): void {
    this.hold(bytes);
    if (!this.#hasEnded) this.#bodyBytes += bytes;
    this.#bodyReadAt = monotonicMs();
  }

  /** For the answer to what has been done already, which it is too late to refuse. */
  add(bytes: number): void {
    if (this.#hasEnded) return;
    this.#bytes += bytes;
    this.#change(bytes);
  }

  #change(bytes: number): void {
    for (const { key } of this.#accounts) {
      const held = (heldBy.get(key) ?? 0) + bytes;
      if (held > 0) heldBy.set(key, held);
      else heldBy.delete(key);
    }
  }
}
