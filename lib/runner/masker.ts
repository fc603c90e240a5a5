const MASK = Buffer.from('***');

/** Replaces secret values in a stream of bytes, wherever its chunks happen to be cut. */
export class Masker {
  readonly #secrets: Buffer[];
  /** The end of the stream so far, held back because a secret could begin with it. */
  #held: Buffer = Buffer.alloc(0);
  /** How much of that belongs to a secret that has been masked already. */
  #masked = 0;

  constructor(secrets: readonly string[]) {
    // A value that was saved with a newline is mostly printed without it.
    this.#secrets = secrets.map((secret) => Buffer.from(secret.trim())).filter((secret) => secret.length > 0);
  }

  /** Returns what is safe to write now. */
  push(chunk: Buffer): Buffer {
    const bytes = Buffer.concat([this.#held, chunk]);
    return this.#release(
      bytes,
      Math.min(bytes.length, ...this.#secrets.map((secret) => startOfPartial(bytes, secret))),
    );
  }

  /** Returns the rest, at the end of the stream. */
  flush(): Buffer {
    return this.#release(this.#held, this.#held.length);
  }

  #release(bytes: Buffer, end: number): Buffer {
    const parts: Buffer[] = [];
    let done = this.#masked;
    const matches = this.#secrets.flatMap((secret) => matchesOf(bytes, secret)).sort(([a], [b]) => a - b);
    for (const [from, to] of matches.filter(([start]) => start < end)) {
      if (from >= done) parts.push(bytes.subarray(done, from), MASK);
      done = Math.max(done, to);
    }
    parts.push(bytes.subarray(done, end));
    this.#held = bytes.subarray(end);
    this.#masked = Math.max(0, done - end);
    return Buffer.concat(parts);
  }
}

/** Overlapping ones too. */
function matchesOf(bytes: Buffer, secret: Buffer): [from: number, to: number][] {
  const matches: [number, number][] = [];
  for (let at = bytes.indexOf(secret); at >= 0; at = bytes.indexOf(secret, at + 1))
    matches.push([at, at + secret.length]);
  return matches;
}

/** Where the longest ending of `bytes` starts that is the beginning of `secret`, but not all of it. */
function startOfPartial(bytes: Buffer, secret: Buffer): number {
  let at = Math.max(0, bytes.length - secret.length + 1);
  while (at < bytes.length && !(bytes[at] === secret[0] && bytes.compare(secret, 0, bytes.length - at, at) === 0)) at++;
  return at;
}
