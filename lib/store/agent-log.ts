// A detached agent's output, in files named after the offset at which each starts. A reader's offset thus stays
// valid across rotations.
import { appendFileSync, closeSync, existsSync, mkdirSync, readdirSync, readSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { openIfPresent } from '../system/files.ts';

const FILES_KEPT = 3;
const MAX_READ_BYTES = 256 * 1024;

export class AgentLog {
  readonly #directory: string;
  readonly #fileBytes: number;
  #size = 0;

  constructor(stateDir: string, sessionId: string, fileBytes: number) {
    this.#directory = directoryOf(stateDir, sessionId);
    this.#fileBytes = fileBytes;
  }

  append(bytes: Buffer): void {
    if (this.#size === 0) mkdirSync(this.#directory, { recursive: true, mode: 0o700 });
    for (let rest = bytes; rest.length > 0; ) {
      const used = this.#size % this.#fileBytes;
      const start = this.#size - used;
      if (used === 0) rmSync(join(this.#directory, `${start - FILES_KEPT * this.#fileBytes}.log`), { force: true });
      const part = rest.subarray(0, this.#fileBytes - used);
      appendFileSync(join(this.#directory, `${start}.log`), part, { mode: 0o600 });
      this.#size += part.length;
      rest = rest.subarray(part.length);
    }
  }
}

/** Some bytes from `offset`, or from the next that is kept. None at the end. */
export function readAgentLog(stateDir: string, sessionId: string, offset: number): { offset: number; bytes: Buffer } {
  const directory = directoryOf(stateDir, sessionId);
  const files = existsSync(directory) ? readdirSync(directory).filter((file) => /^\d+\.log$/.test(file)) : [];
  for (const start of files.map((file) => Number.parseInt(file, 10)).sort((a, b) => a - b)) {
    const from = Math.max(offset, start);
    const bytes = readPart(join(directory, `${start}.log`), from - start);
    if (bytes === undefined) return readAgentLog(stateDir, sessionId, offset);
    if (bytes.length > 0) return { offset: from, bytes };
  }
  return { offset, bytes: Buffer.alloc(0) };
}

export function removeAgentLog(stateDir: string, sessionId: string): void {
  rmSync(directoryOf(stateDir, sessionId), { recursive: true, force: true });
}

/** Undefined if the file has just been rotated away. */
function readPart(path: string, position: number): Buffer | undefined {
  const fd = openIfPresent(path);
  if (fd === undefined) return undefined;
  try {
    const buffer = Buffer.allocUnsafe(MAX_READ_BYTES);
    return buffer.subarray(0, readSync(fd, buffer, { position }));
  } finally {
    closeSync(fd);
  }
}

function directoryOf(stateDir: string, sessionId: string): string {
  return join(stateDir, 'logs', sessionId);
}
