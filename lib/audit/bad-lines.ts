import { createHash } from 'node:crypto';
import type { JsonObject } from '../common/json.ts';
import type { Line } from './lines.ts';
import { parseLine } from './record.ts';

/** Consecutive lines that are not authentic. Whether they are a tear or damage shows only in what follows them. */
export class BadLines {
  readonly #first: Line;
  #last: Line;
  /** Of their bytes, short of the last LF. */
  readonly #hash = createHash('sha256');
  /** The last signature that one of them claims. Bernstein chains its seal to that. */
  claimedHmac: unknown;
  /** How many of them are whole records with a signature, which no crash explains. */
  wholeRecords = 0;

  constructor(first: Line) {
    this.#first = first;
    this.#last = first;
    this.#absorb(first.text);
  }

  get lineNumber(): number {
    return this.#first.number;
  }

  add(line: Line): void {
    this.#last = line;
    this.#hash.update('\n');
    this.#absorb(line.text);
  }

  /** Whether a seal's details describe exactly these bytes. */
  areSealedBy({ verified_prefix_offset, byte_offset, torn_bytes_sha256 }: JsonObject): boolean {
    const terminator = byte_offset === this.#last.end ? '\n' : '';
    const sha256 = this.#hash.copy().update(terminator).digest('hex');
    return verified_prefix_offset === this.#first.start && torn_bytes_sha256 === sha256;
  }

  describe(): string {
    const more = this.#last.number - this.#first.number;
    const others = more === 1 ? '; the next line fails too' : `; the next ${more} lines fail too`;
    return `the line ${faultOf(this.#first.text)}${more > 0 ? others : ''}`;
  }

  #absorb(text: string): void {
    this.#hash.update(text, 'latin1');
    const hmac = parseLine(text)?.hmac;
    if (hmac) this.wholeRecords++;
    this.claimedHmac = hmac ?? this.claimedHmac;
  }
}

function faultOf(text: string): string {
  if (text.startsWith('\xef\xbb\xbf')) return 'starts with a byte order mark, which an editor has added';
  if (text.endsWith('\r')) return 'ends in CRLF, so an editor or git has converted the file';
  const record = parseLine(text);
  if (record === undefined) return 'is not a whole record';
  if (record.scheme !== undefined && record.scheme !== 2) return 'is signed by an unknown scheme';
  return 'was altered, or signed with another key';
}
