import { leaseTerm, renewalInterval } from '../common/lease-time.ts';
import type { Supervisor } from './supervisor.ts';

/** Tells the hosts that share a database that this one is still there. One write covers all of its local agents. */
export class Heartbeat {
  readonly #supervisor: Supervisor;
  #beatAt = 0;

  constructor(supervisor: Supervisor) {
    this.#supervisor = supervisor;
  }

  async beatIfDue(): Promise<void> {
    const { store, policy } = this.#supervisor;
    if (store.sharing === undefined) return;
    const { leaseTtlMs } = (await policy.access()).settings;
    // By the wall clock, which unlike a timer goes on while the machine sleeps.
    const now = Date.now();
    if (Math.abs(now - this.#beatAt) < renewalInterval(leaseTtlMs)) return;
    await store.hosts.expireIn(store.host, leaseTerm(leaseTtlMs));
    this.#beatAt = now;
  }
}
