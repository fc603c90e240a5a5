import type { AuditEvent } from '../audit/types.ts';
import { SupervisorError, UsageError } from '../common/errors.ts';
import { monotonicMs } from '../system/clock.ts';
import { cpuTimer, withinCpu } from '../system/cpu-limit.ts';
import { turns } from '../system/turns.ts';
import type { Caller, Services } from './services.ts';

/** The operator's refusals are all recorded. Anyone else's, this many an hour. */
const RECORDED_REFUSALS = 100;

/** The processor time for judging sub-agents: of each second for a whole tree, and for one stage of one launch. */
const JUDGING_MS = 200;
const STAGE_MS = 60;

/** A second, of a sub-agent's runner. It needs a few, which a low limit for leases must not take from it. */
const RUNNERS_REQUESTS = 50;

const HOUR_MS = 3_600_000;

/** Runs a stage whose cost the command decides. It may be cut off, so it must change nothing and load no code. */
export type Limited = <Verdict extends object>(stage: () => Verdict) => Verdict;

/** Keeps a looping agent from monopolising the supervisor or filling the disk. */
export class Throttle {
  readonly #services: Pick<Services, 'policy' | 'store' | 'auditAfterwards'>;
  readonly #requests = new WindowCounter(1000);
  readonly #judging = new WindowCounter(1000);
  readonly #judgingTurn = turns();
  readonly #refusals = new WindowCounter(HOUR_MS);
  /** Counted apart, so that asking `authorize` many questions costs no launches. */
  readonly #refusedSpawns = new WindowCounter(HOUR_MS);
  /** How many spawns of each principal are being judged. */
  readonly #judged = new Map<string, number>();
  readonly #waiting: (() => void)[] = [];

  constructor(services: Pick<Services, 'policy' | 'store' | 'auditAfterwards'>) {
    this.#services = services;
  }

  async countRequest({ kind, principal }: Caller): Promise<void> {
    const { limits } = (await this.#services.policy.access()).settings;
    const limit = kind === 'lease' ? limits.requestsPerSecond : RUNNERS_REQUESTS;
    if (this.#requests.add(principal) <= limit) return;
    throw new SupervisorError('rate_limited', `a ${kind} may make ${limit} requests a second`, {
      hint: 'slow down and try again',
    });
  }

  /** Reading a command line costs what its sender chooses, and holds up everything else meanwhile. */
  async timeJudging<Result>({ session }: Caller, judge: (limited: Limited) => Result): Promise<Result> {
    if (session === undefined) return judge((stage) => stage());
    const tree = await this.#services.store.sessions.rootOf(session);
    await this.#judgingTurn();
    if (this.#judging.get(tree) > JUDGING_MS) {
      throw new SupervisorError('rate_limited', `an agent's launches may take ${JUDGING_MS} ms a second to judge`, {
        hint: 'slow down, or put long scripts in files',
      });
    }
    const used = cpuTimer();
    try {
      return judge(limitStage);
    } finally {
      this.#judging.add(tree, used());
    }
  }

  async auditRefusal(event: AuditEvent, caller?: Caller): Promise<void> {
    const capped = upToCap(this.#refusals, event, caller);
    if (capped) await this.#services.auditAfterwards(capped);
  }

  /** The event to record for a refused spawn, unless its caller is past the cap. */
  capRefusedSpawn(event: AuditEvent, caller: Caller): AuditEvent | undefined {
    return upToCap(this.#refusedSpawns, event, caller);
  }

  /**
   * Every spawn leaves a record. So a caller past the cap is turned away before it is judged, and one whose spawns under
   * way could take it past the cap waits for them.
   */
  async withRoomForRefusal<Result>({ kind, principal }: Caller, judge: () => Promise<Result>): Promise<Result> {
    if (kind === 'operator') return judge();
    const underWay = () => this.#judged.get(principal) ?? 0;
    while (this.#roomForRefusals(principal) <= underWay()) await new Promise<void>((wake) => this.#waiting.push(wake));
    this.#judged.set(principal, underWay() + 1);
    try {
      return await judge();
    } finally {
      this.#judged.set(principal, underWay() - 1);
      if (underWay() === 0) this.#judged.delete(principal);
      for (const wake of this.#waiting.splice(0)) wake();
    }
  }

  #roomForRefusals(principal: string): number {
    const room = RECORDED_REFUSALS - this.#refusedSpawns.get(principal);
    if (room > 0) return room;
    const message = `${principal} has had ${RECORDED_REFUSALS} spawns refused within an hour`;
    throw new SupervisorError('rate_limited', message, { hint: 'it can launch again when that hour is over' });
  }
}

function limitStage<Verdict extends object>(stage: () => Verdict): Verdict {
  const verdict = withinCpu(STAGE_MS, stage);
  if (verdict) return verdict;
  throw new UsageError(`a sub-agent's command may take ${STAGE_MS} ms to read, and this one takes longer`, {
    hint: 'put the script in a file',
  });
}

/** The last event says that the rest go unrecorded. */
function upToCap(counter: WindowCounter, event: AuditEvent, caller: Caller | undefined): AuditEvent | undefined {
  const count = caller?.kind === 'operator' ? 0 : counter.add(caller?.principal ?? event.actor);
  if (count > RECORDED_REFUSALS) return undefined;
  return { ...event, details: { ...event.details, cap_reached: count === RECORDED_REFUSALS || undefined } };
}

/** Counts by key, and forgets everything at the end of each window. */
class WindowCounter {
  readonly #windowMs: number;
  readonly #counts = new Map<string, number>();
  #endsAt = 0;

  constructor(windowMs: number) {
    this.#windowMs = windowMs;
  }

  get(key: string): number {
    if (monotonicMs() >= this.#endsAt) {
      this.#counts.clear();
      this.#endsAt = monotonicMs() + this.#windowMs;
    }
    return this.#counts.get(key) ?? 0;
  }

  add(key: string, amount = 1): number {
    const count = this.get(key) + amount;
    this.#counts.set(key, count);
    return count;
  }
}
