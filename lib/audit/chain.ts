import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { SupervisorError } from '../common/errors.ts';
import { appendEvents } from './append.ts';
import { continuesCopy, copySegment, updateCopy } from './copy.ts';
import { prepareFolder, recordError } from './folder.ts';
import { type HeadStore, storedHead } from './head.ts';
import { keyFor, noteKeyPath } from './key.ts';
import { hasLateEvents, lateEvents } from './late-events.ts';
import { ChainLock } from './lock.ts';
import { carryOver, mendFromCopy } from './mend.ts';
import { copyDirOf, hasRoot, makeStateDirectory, type Places } from './places.ts';
import { pythonJson } from './python-json.ts';
import { allSegments, CHAIN_FOLDER } from './segments.ts';
import type { AuditEvent } from './types.ts';

export interface ChainOptions extends Places {
  keyPath: string;
  heads: HeadStore;
}

const MAX_EVENT_BYTES = 2 * 1024 * 1024;

/** Beside the copy: a chain of the events that came while the project's root was gone, until it is back. */
const PENDING_FOLDER = 'pending';

/** Brings the chain and its copy into step, for a reader. Where no supervisor has ever run it makes nothing. */
export async function restoreChain(options: ChainOptions): Promise<void> {
  const copyDir = copyDirOf(options);
  const folders = copyDir
    ? [join(options.recordsDir, CHAIN_FOLDER), join(copyDir, CHAIN_FOLDER), join(copyDir, PENDING_FOLDER)]
    : [];
  const hasRecords = existsSync(options.stateDir) && folders.some((folder) => allSegments(folder).length > 0);
  if (!hasRecords && !hasLateEvents(options)) return;
  const chain = new AuditChain(options);
  await chain.restore().finally(() => chain.close());
}

/** Writes one project's audit chain. It remembers nothing of the files, which other processes write too. */
export class AuditChain {
  readonly #options: ChainOptions;
  readonly #folder: string;
  readonly #lock: ChainLock;
  /** Its lock is taken before the project's, and is there when the project is not. */
  readonly #copy: { dir: string; lock: ChainLock } | undefined;
  /** Events that will share the next write. */
  #waiting: { events: AuditEvent[]; written: Promise<void> } | undefined;
  /** Settles when everything asked for so far is done. */
  #idle: Promise<void> = Promise.resolve();

  constructor(options: ChainOptions) {
    this.#options = options;
    this.#folder = join(options.recordsDir, CHAIN_FOLDER);
    this.#lock = new ChainLock(options.recordsDir);
    const dir = copyDirOf(options);
    this.#copy = dir === undefined ? undefined : { dir, lock: new ChainLock(dir) };
  }

  /** Resolves once the events are on disk. Events keep the order of the calls. */
  async append(...events: AuditEvent[]): Promise<void> {
    if (events.length === 0) return;
    for (const event of events) checkSize(event);
    if (this.#waiting === undefined) {
      const batch: AuditEvent[] = [];
      const written = this.#inTurn(() => {
        this.#waiting = undefined;
        return this.#write(batch);
      });
      this.#waiting = { events: batch, written };
    }
    this.#waiting.events.push(...events);
    await this.#waiting.written;
  }

  /** Does all that comes before an append, and appends only the events that were kept for later. */
  restore(): Promise<void> {
    return this.#inTurn(() => this.#write([]));
  }

  /** Gives up the lock files' descriptors, once the appends under way are done. */
  close(): void {
    this.#inTurn(() => {
      this.#lock.close();
      this.#copy?.lock.close();
    });
  }

  #inTurn(work: () => void | Promise<void>): Promise<void> {
    const done = this.#idle.then(work);
    this.#idle = done.catch(() => {});
    return done;
  }

  async #write(events: readonly AuditEvent[]): Promise<void> {
    const options = this.#options;
    const copy = this.#copy;
    try {
      makeStateDirectory(options);
      if (copy) await copy.lock.hold(() => this.#writeWithCopy(copy.dir, events));
      else await this.#lock.hold(async () => this.#append(await keyFor(options.keyPath, [this.#folder]), events));
    } catch (error) {
      throw recordError(`${events.length > 0 ? 'write' : 'restore'} the audit chain`, this.#folder, error);
    }
  }

  async #writeWithCopy(copyDir: string, events: readonly AuditEvent[]): Promise<void> {
    const copy = join(copyDir, CHAIN_FOLDER);
    try {
      await this.#lock.hold(async () => {
        const key = await this.#catchUp(copy, join(copyDir, PENDING_FOLDER));
        if (events.length === 0 && !hasLateEvents(this.#options)) return updateCopy(this.#folder, copy);
        await this.#append(key, events);
        try {
          updateCopy(this.#folder, copy);
        } catch {
          // The events are on disk, so their caller must go on. The next append copies them.
        }
      });
    } catch (error) {
      if (events.length === 0 || hasRoot(this.#options)) throw error;
      const key = await keyFor(this.#options.keyPath, [copy]);
      await appendEvents(prepareFolder(copyDir, PENDING_FOLDER), key, undefined, events);
    }
  }

  /** Gives the project's chain whatever only the state directory has, and returns the key that continues it. */
  async #catchUp(copy: string, pending: string): Promise<Buffer> {
    const folder = this.#folder;
    const { keyPath } = this.#options;
    const [own, kept] = [allSegments(folder), allSegments(copy)];
    if (own.length === 0) for (const segment of kept) copySegment(segment, folder);
    const hasPending = existsSync(pending);
    const key = await keyFor(keyPath, hasPending ? [folder, copy, pending] : [folder, copy]);
    for (const each of [folder, copy]) noteKeyPath(each, keyPath);
    if (own.length > 0 && !(await continuesCopy(folder, own, kept))) await mendFromCopy(folder, copy, key);
    if (hasPending) {
      await carryOver(allSegments(pending), folder, key);
      updateCopy(folder, copy);
      rmSync(pending, { recursive: true });
    }
    return key;
  }

  async #append(key: Buffer, events: readonly AuditEvent[]): Promise<void> {
    const { heads } = this.#options;
    const late = lateEvents(this.#options);
    // A store that is down must not lose events, and a head that lags is safe. One that could not be checked
    // stays as it is, since it may be the only evidence of a cut.
    const [stored] = await Promise.allSettled([storedHead(heads)]);
    const expected = stored.status === 'fulfilled' ? stored.value : undefined;
    const head = await appendEvents(this.#folder, key, expected, [...late.events, ...events]);
    late.forget();
    if (stored.status === 'fulfilled') await Promise.allSettled([heads.write(JSON.stringify(head))]);
  }
}

function checkSize(event: AuditEvent): void {
  // An escape makes one character six at most, so a small event need not be encoded twice.
  if (JSON.stringify(event).length * 6 <= MAX_EVENT_BYTES || pythonJson({ ...event }).length <= MAX_EVENT_BYTES) return;
  throw new SupervisorError('too_large', `a \`${event.event_type}\` event is over ${MAX_EVENT_BYTES} bytes`);
}
