import { setTimeout as delay } from 'node:timers/promises';
import { PolicyError } from '../common/errors.ts';
import { monotonicMs } from '../system/clock.ts';
import type { KeptParses } from './kept-parses.ts';
import { decodeDocument } from './read-file.ts';
import { lookAt, type Sighting } from './sighting.ts';
import type { Field } from './yaml/field.ts';

/** Half of a policy is often a valid policy, so a file counts only once it has been left alone for this long. */
export const SETTLE_MS = 100;
const PATIENCE_MS = 3000;

/** A file changed too recently to be believed, or is still open for writing. */
export class StillChanging extends PolicyError {
  readonly waitMs: number;

  constructor(message: string, path: string, waitMs: number) {
    super(message, { at: path, hint: 'try again when whatever is writing it has finished and closed it' });
    this.waitMs = waitMs;
  }
}

export function turnedEmpty(path: string): PolicyError {
  return new PolicyError('the file has turned empty, so it counts as half saved', {
    at: path,
    hint: 'save it again or, if it is meant to be empty, run `bernstein-supervisor reload`',
  });
}

/** Runs `read` on one look at all the files, and again for as long as it meets a file that is still changing. */
export async function whenSettled<T>(files: readonly TrackedFile<unknown>[], read: () => T): Promise<T> {
  const deadline = monotonicMs() + PATIENCE_MS;
  for (;;) {
    const isLastTry = monotonicMs() > deadline;
    for (const file of files) file.look();
    try {
      return read();
    } catch (error) {
      if (!(error instanceof StillChanging) || isLastTry) throw error;
      await delay(Math.ceil(error.waitMs));
    }
  }
}

/** One path that may hold a policy file, followed through its saves. */
export class TrackedFile<T> {
  readonly path: string;
  readonly #limit: number;
  readonly #kept: KeptParses | undefined;
  readonly #mayKeep: (result: unknown) => boolean;
  #latest: Sighting | undefined;
  #parsed: { id: string; context: string; result: T | PolicyError | undefined } | undefined;
  #hadContent = false;
  #lookedAt = 0;

  /** Give it `kept` only if what is made of the file holds no secret, or `mayKeep` can tell when it does. */
  constructor(path: string, limit: number, kept?: KeptParses, mayKeep: (result: T) => boolean = () => true) {
    this.path = path;
    this.#limit = limit;
    this.#kept = kept;
    this.#mayKeep = mayKeep as (result: unknown) => boolean;
  }

  get #sighting(): Sighting {
    return this.#latest ?? this.look();
  }

  get id(): string {
    return this.#sighting.id;
  }

  get exists(): boolean {
    return this.#sighting.content !== undefined;
  }

  /** Whether it was there when last read, and said nothing. */
  get isEmpty(): boolean {
    return this.exists && this.#parsed?.id === this.id && this.#parsed.result === undefined;
  }

  look(): Sighting {
    this.#lookedAt = monotonicMs();
    this.#latest = lookAt(this.path, this.#limit, this.#latest);
    return this.#latest;
  }

  /**
   * What `interpret` makes of the file as last looked at, or `undefined` when it is absent or empty. The answer is
   * kept until the content changes, or the `context` on which `interpret` depends.
   */
  read(interpret: (document: Field<unknown>) => T, { acceptEmpty = false, context = '' } = {}): T | undefined {
    const { id, changedAt, isOpen } = this.#sighting;
    const waitMs = changedAt + SETTLE_MS - this.#lookedAt;
    if (this.#parsed?.id !== id) {
      if (waitMs > 0) throw new StillChanging('the file keeps changing', this.path, waitMs);
      if (isOpen) throw new StillChanging('the file is still open for writing', this.path, SETTLE_MS);
    }
    if (this.#parsed?.id !== id || this.#parsed.context !== context) {
      this.#parsed = { id, context, result: this.#parse(interpret, context) };
    }

    const { result } = this.#parsed;
    if (result === undefined && this.exists && this.#hadContent && !acceptEmpty) throw turnedEmpty(this.path);
    this.#hadContent = result !== undefined;
    if (result instanceof PolicyError) throw result;
    return result;
  }

  #parse(interpret: (document: Field<unknown>) => T, context: string): T | PolicyError | undefined {
    const { id, content } = this.#sighting;
    if (!Buffer.isBuffer(content)) return content;
    const parse = () => {
      const document = decodeDocument(content, this.path);
      return document && interpret(document);
    };
    try {
      return this.#kept ? this.#kept.orElse(this.path, `${id} ${context}`, parse, this.#mayKeep) : parse();
    } catch (error) {
      if (error instanceof PolicyError) return error;
      throw error;
    }
  }
}
