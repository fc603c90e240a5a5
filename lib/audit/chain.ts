import { join } from 'node:path';
import { SupervisorError } from '../common/errors.ts';
import { appendEvents } from './append.ts';
import { recordError } from './folder.ts';
import { storedHead, storeHead } from './head.ts';
import { readOrCreateKey } from './key.ts';
import { ChainLock } from './lock.ts';
import { pythonJson } from './python-json.ts';
import { MAX_LINE_BYTES } from './record.ts';
import { CHAIN_FOLDER } from './segments.ts';
import type { AuditEvent, HeadStore } from './types.ts';

export interface ChainOptions {
  recordsDir: string;
  keyPath: string;
  heads: HeadStore;
}

/** The next append must find a whole line, and a torn one after it, in the tail that it reads. */
const MAX_EVENT_BYTES = MAX_LINE_BYTES / 4;

/** Writes one project's audit chain. It remembers nothing of the files, which other processes write too. */
export class AuditChain {
  readonly #options: ChainOptions;
  readonly #lock: ChainLock;
  /** Events that will share the next write. */
  #waiting: { events: AuditEvent[]; written: Promise<void> } | undefined;
  /** Settles when everything asked for so far is done. */
  #idle: Promise<void> = Promise.resolve();

  constructor(options: ChainOptions) {
    this.#options = options;
    this.#lock = new ChainLock(options.recordsDir);
  }

  /** Resolves once the events are on disk. Events keep the order of the calls. */
  async append(...events: AuditEvent[]): Promise<void> {
    if (events.length === 0) return;
    for (const event of events) checkSize(event);
    if (this.#waiting === undefined) {
      const batch: AuditEvent[] = [];
      this.#waiting = { events: batch, written: this.#inTurn(() => this.#write(batch)) };
    }
    this.#waiting.events.push(...events);
    await this.#waiting.written;
  }

  /** Gives up the lock file's descriptor, once the appends under way are done. */
  close(): void {
    this.#inTurn(() => this.#lock.close());
  }

  #inTurn(work: () => void | Promise<void>): Promise<void> {
    const done = this.#idle.then(work);
    this.#idle = done.catch(() => {});
    return done;
  }

  async #write(events: readonly AuditEvent[]): Promise<void> {
    this.#waiting = undefined;
    const { recordsDir, keyPath, heads } = this.#options;
    const folder = join(recordsDir, CHAIN_FOLDER);
    try {
      const key = readOrCreateKey(keyPath);
      await this.#lock.hold(async () => {
        // A store that is down must not lose events, and a head that lags is safe. One that could not be checked
        // stays as it is, since it may be the only evidence of a cut.
        const [stored] = await Promise.allSettled([storedHead(heads)]);
        const head = await appendEvents(folder, key, stored.status === 'fulfilled' ? stored.value : undefined, events);
        if (stored.status === 'fulfilled') await Promise.allSettled([storeHead(heads, head)]);
      });
    } catch (error) {
      throw recordError('write the audit chain', folder, error);
    }
  }
}

function checkSize(event: AuditEvent): void {
  // An escape makes one character six at most, so a small event need not be encoded twice.
  if (JSON.stringify(event).length * 6 <= MAX_EVENT_BYTES || pythonJson({ ...event }).length <= MAX_EVENT_BYTES) return;
  throw new SupervisorError('too_large', `a \`${event.event_type}\` event is over ${MAX_EVENT_BYTES} bytes`);
}
