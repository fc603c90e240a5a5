// Git's framing: four hex digits that count themselves, then the content. `0000` ends a section.
import { RefusedError } from '../../common/errors.ts';

export const FLUSH = Buffer.from('0000');
export const MAX_CONTENT = 65516;

export function pktLine(content: Buffer | string): Buffer {
  const bytes = Buffer.from(content);
  return Buffer.concat([Buffer.from((bytes.length + 4).toString(16).padStart(4, '0')), bytes]);
}

/** The lines before a stream's first flush, and the bytes that came after it. */
type Section = { lines: Buffer[]; rest: Buffer };

/** Reads a stream's first section, however it is cut into chunks, in time that is linear in its size. */
export class SectionReader {
  readonly #lines: Buffer[] = [];
  readonly #held: Buffer;
  #size = 0;
  #at = 0;

  constructor(maxBytes: number) {
    this.#held = Buffer.allocUnsafe(maxBytes);
  }

  /** Returns nothing until the flush has come. */
  take(chunk: Buffer): Section | undefined {
    const chunkStart = this.#size;
    this.#size += chunk.copy(this.#held, this.#size);
    while (this.#at + 4 <= this.#size) {
      const digits = this.#held.toString('latin1', this.#at, this.#at + 4);
      if (digits === '0000') return { lines: this.#lines, rest: chunk.subarray(this.#at + 4 - chunkStart) };
      const length = /^[0-9a-f]{4}$/.test(digits) ? Number.parseInt(digits, 16) : 0;
      if (length <= 4 || length > MAX_CONTENT + 4) throw unreadablePush("it is not in git's framing");
      if (this.#at + length > this.#size) break;
      this.#lines.push(this.#held.subarray(this.#at + 4, this.#at + length));
      this.#at += length;
    }
    if (this.#size === this.#held.length) throw unreadablePush(`its list of refs is over ${this.#size} bytes`);
    return undefined;
  }
}

export function unreadablePush(why: string): RefusedError {
  return new RefusedError(`cannot tell which refs this push moves: ${why}`);
}
