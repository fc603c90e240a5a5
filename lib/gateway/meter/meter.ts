import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { explainSpent, isSpent, type LimitSpent } from '../../common/budget.ts';
import { RefusedError } from '../../common/errors.ts';
import type { Using } from '../../sessions/supervisor.ts';
import { HOLD_MS, type Hold, type Spender } from '../../store/spending.ts';
import { monotonicMs } from '../../system/clock.ts';
import { Answer } from './answer.ts';
import { chargesFor, holdFor, type PaidRequest, unpricedModel } from './charges.ts';

/** One request, from its admission to its charge. */
export interface Tab {
  answer: Answer;
  /** Call it once, however the request ended. It never rejects. */
  settle(): Promise<void>;
}

export class BudgetSpent extends RefusedError {
  readonly budget: LimitSpent;

  constructor({ key, of, limit, spent }: LimitSpent) {
    const { message, hint } = explainSpent({ key, of, limit, spent });
    super(message, { hint });
    this.budget = { key, of, limit, spent };
  }
}

const RENEW_EVERY_MS = HOLD_MS / 8;
/** For the requests that another process settles. */
const LOOK_EVERY_MS = 100;

/**
 * A request goes out only while what is spent, and the most that those under way could cost, is within every limit. So
 * only the last one admitted can pass a budget. One that may yet fit waits, since an agent would take a refusal as final.
 */
export class Meter {
  readonly #supervisor: Using<'store' | 'policy' | 'emit' | 'beforeClosing'>;
  readonly #events = new EventEmitter<{ settled: [] }>().setMaxListeners(0);
  /** The last in each session's queue. Only the first asks the store. */
  readonly #queues = new Map<string, Promise<unknown>>();
  /** For each request that holds part of a budget: renews that hold if its timer is late. */
  readonly #renewals = new Set<() => unknown>();

  constructor(supervisor: Using<'store' | 'policy' | 'emit' | 'beforeClosing'>) {
    this.#supervisor = supervisor;
  }

  async open(spender: Spender, unpriced: Omit<PaidRequest, 'prices'>, hasGone: () => boolean): Promise<Tab> {
    const { store, policy } = this.#supervisor;
    const { spending } = store;
    const priced = async (): Promise<PaidRequest> => ({ ...unpriced, prices: (await policy.access()).settings.prices });
    const hold = (call: PaidRequest) => ({ request: randomUUID(), ...holdFor(call) });
    let held: Hold | undefined;
    if (spender.payer.limits.length > 0) {
      const call = await priced();
      requirePrices(spender, call);
      const needed = hold(call);
      await this.#inTurn(spender.id, () => this.#admit(spender, needed, hasGone));
      held = needed;
    }

    const fault = (error: unknown) => void this.#supervisor.emit('fault', error);
    const keep = async () => {
      if (held) return spending.renew(spender.id, held.request);
      // With no budget a request is held only once it proves slow, so that a crash leaves its estimate.
      held = hold(await priced());
      return spending.hold(spender, held);
    };
    let kept: Promise<void> | undefined;
    // By the wall clock, as the store's is, which also counts the time that this machine was asleep.
    let keptAt = Date.now();
    const renew = () => {
      kept ??= keep()
        .catch(fault)
        .finally(() => {
          [kept, keptAt] = [undefined, Date.now()];
        });
      return kept;
    };
    const timer = setInterval(renew, RENEW_EVERY_MS);
    const renewIfLate = () => Date.now() - keptAt > HOLD_MS / 2 && renew();
    if (held) this.#renewals.add(renewIfLate);

    const [answer, startedAt] = [new Answer(unpriced.api), monotonicMs()];
    const done = this.#supervisor.beforeClosing();
    const settle = async () => {
      clearInterval(timer);
      answer.catchUp();
      const seconds = (monotonicMs() - startedAt) / 1000;
      const charges = chargesFor(await priced(), answer, seconds);
      await kept;
      // In this order, so that no moment has neither the charge nor the hold.
      for (const charge of charges) await spending.add(spender, charge);
      if (held) await spending.release(spender.id, held.request);
      this.#events.emit('settled');
    };
    const forget = () => {
      this.#renewals.delete(renewIfLate);
      done();
    };
    return { answer, settle: () => settle().catch(fault).finally(forget) };
  }

  async #admit(spender: Spender, hold: Hold, hasGone: () => boolean): Promise<void> {
    const { store } = this.#supervisor;
    const hasRoom = async ({ spending }: Pick<typeof store, 'spending'>) => {
      const standings = await spending.against(spender.payer);
      const exhausted = standings.find(isSpent);
      if (exhausted) throw new BudgetSpent(exhausted);
      return standings.every(({ spent, held, limit }) => spent + held < limit);
    };
    const take = async (tables: Pick<typeof store, 'spending'>) =>
      (await hasRoom(tables)) && tables.spending.hold(spender, hold).then(() => true);
    // Waiting takes no lock, which in a fleet is the whole project's.
    for (let isFirst = true; !hasGone(); isFirst = false) {
      // After a suspension this process's holds have lapsed, and would count as spent until their timers ran.
      await Promise.all(Array.from(this.#renewals, (renewIfLate) => renewIfLate()));
      if ((isFirst || (await hasRoom(store))) && (await store.transaction(take, { unsynced: true }))) return;
      await once(this.#events, 'settled', { signal: AbortSignal.timeout(LOOK_EVERY_MS) }).catch(() => {});
    }
    throw new Error('the agent has gone');
  }

  #inTurn(id: string, work: () => Promise<void>): Promise<void> {
    const result = this.#queues.get(id)?.then(work) ?? work();
    const leave = () => this.#queues.get(id) === last && this.#queues.delete(id);
    const last: Promise<unknown> = result.then(leave, leave);
    this.#queues.set(id, last);
    return result;
  }
}

function requirePrices({ payer }: Spender, call: PaidRequest): void {
  const model = payer.limits.some(({ key }) => key !== 'tokens') && unpricedModel(call);
  if (!model) return;
  throw new RefusedError(`the model \`${model}\` has no known price, and this session has a budget in dollars`, {
    hint: "give its price under `prices` in the operator's settings",
  });
}
