// A detached agent's output, in files named after the offset at which each starts. A reader's offset thus stays
// valid across rotations.
import { appendFileSync, closeSync, existsSync, mkdirSync, openSync, readdirSync, readSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { errnoOf } from '../common/errors.ts';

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

/** Some bytes from `offset`, or from the oldest that is kept. None at the end. */
export function readAgentLog(stateDir: string, sessionId: string, offset: number): { offset: number; bytes: Buffer } {
  const directory = directoryOf(stateDir, sessionId);
  const starts = (existsSync(directory) ? readdirSync(directory) : []).map((file) => Number.parseInt(file, 10));
  if (starts.length === 0) return { offset, bytes: Buffer.alloc(0) };
  const from = Math.max(offset, Math.min(...starts));
  const start = Math.max(...starts.filter((candidate) => candidate <= from));
  try {
    return { offset: from, bytes: readPart(join(directory, `${start}.log`), from - start) };
  } catch (error) {
    if (errnoOf(error) !== 'ENOENT') throw error;
    return readAgentLog(stateDir, sessionId, offset);
  }
}

export function removeAgentLog(stateDir: string, sessionId: string): void {
  rmSync(directoryOf(stateDir, sessionId), { recursive: true, force: true });
}

function readPart(path: string, position: number): Buffer {
  const fd = openSync(path, 'r');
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
