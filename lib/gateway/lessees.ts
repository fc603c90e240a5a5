import type { IncomingHttpHeaders } from 'node:http';
import type { Variables } from '../common/environment.ts';
import { SupervisorError } from '../common/errors.ts';
import type { Subject } from '../rules/admission/types.ts';
import { payerOf } from '../sessions/budgets.ts';
import type { Using } from '../sessions/supervisor.ts';
import type { Session } from '../store/sessions.ts';
import type { Spender } from '../store/spending.ts';
import { type BrokerGrant, brokerGrantOf } from './grant.ts';
import { LeaseWatch } from './lease-watch.ts';
import { isPlaceholder, openPlaceholder } from './placeholder.ts';

/** A live session whose placeholder was presented, with the keys which that carried. `root` is the top of its tree. */
export type Lessee = BrokerGrant & { subject: Subject; keys: Variables; root: string; spender: Spender };

/** For the lease whose end this process is not told of. */
const FORGET_AFTER_MS = 5 * 60_000;

/** Tells whose a request is. It remembers what a placeholder opened, and asks each time whether its lease is live. */
export class Lessees {
  readonly #supervisor: Using<'leases' | 'store' | 'location'>;
  readonly #known = new Map<string, { lessee: Lessee; watch: LeaseWatch; forget(): void }>();

  constructor(supervisor: Using<'leases' | 'store' | 'location'>) {
    this.#supervisor = supervisor;
  }

  async authenticate(id: string, headers: IncomingHttpHeaders): Promise<Lessee> {
    const offers = [
      headers.authorization?.replace(/^Bearer +/i, ''),
      headers['x-api-key'],
      headers['x-goog-api-key'],
    ].filter((offered) => typeof offered === 'string');
    const known = this.#known.get(id);
    const isKnown = known && offers.some((offered) => isPlaceholder(offered, known.lessee.seal));
    if (isKnown && (await known.watch.isQuiet())) return known.lessee;
    const session = await this.#supervisor.store.sessions.get(id);
    for (const offered of offers) {
      const lessee = session && (await this.#open(session, offered));
      if (lessee) return lessee;
    }
    throw new SupervisorError('unauthenticated', "the key is not this session's placeholder, or its lease has ended");
  }

  async #open(session: Session, offered: string): Promise<Lessee | undefined> {
    const { id, role, task_id, subject } = session;
    const broker = brokerGrantOf(session);
    const keys = broker && openPlaceholder(offered, broker.seal);
    if (!broker || !keys || !subject) return undefined;
    const line = await this.#lineOf(session);
    const watch = new LeaseWatch(this.#supervisor, line);
    let isLive = false;
    try {
      isLive = (await this.#supervisor.leases.live(id)) !== undefined;
    } finally {
      if (!isLive) watch.close();
    }
    if (!isLive) return undefined;
    const spender = { id, role, task_id, payer: payerOf(session) };
    const lessee = { ...broker, subject, keys, spender, root: line[0]?.id ?? id };
    this.#remember(id, lessee, watch);
    return lessee;
  }

  async #lineOf(session: Session): Promise<Session[]> {
    const { sessions } = this.#supervisor.store;
    return [...(session.parent ? await this.#lineOf(await sessions.require(session.parent)) : []), session];
  }

  #remember(id: string, lessee: Lessee, watch: LeaseWatch): void {
    const { leases } = this.#supervisor;
    const forget = () => {
      this.#known.delete(id);
      watch.close();
      leases.off(id, forget);
      clearTimeout(timer);
    };
    const timer = setTimeout(forget, FORGET_AFTER_MS).unref();
    this.#known.get(id)?.forget();
    this.#known.set(id, { lessee, watch, forget });
    leases.on(id, forget);
  }
}
