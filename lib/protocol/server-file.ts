import { lstatSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { readIfPresent, replaceFile } from '../system/files.ts';
import { inspectProcess, type ProcessIdentity } from '../system/processes.ts';

/** Where `serve` listens, or last did. The file outlives it, so that the next one takes the same port. */
export type ServerFile = { socket: string; port: number; version?: string; process?: ProcessIdentity };

const BUSY_PATIENCE_MS = 3000;
const ASK_AGAIN_MS = 50;

export function readServerFile(stateDir: string): ServerFile | undefined {
  return JSON.parse(readIfPresent(join(stateDir, 'server.json')) || 'null') ?? undefined;
}

export function writeServerFile(stateDir: string, content: ServerFile): void {
  replaceFile(join(stateDir, 'server.json'), JSON.stringify(content), { mode: 0o600, flush: true });
}

/** This project's running supervisor. */
export async function findRunning(stateDir: string): Promise<ServerFile | undefined> {
  for (let waited = 0; ; waited += ASK_AGAIN_MS) {
    const found = readServerFile(stateDir);
    if (found === undefined || !isOwnSocket(found.socket)) return undefined;
    if (await isListening(found.socket)) return found;
    // On macOS a full backlog refuses a connection, just as a dead process's socket does.
    const now = found.process && inspectProcess(found.process.pid);
    if (!now || now.started !== found.process?.started || now.state === 'zombie') return undefined;
    if (waited >= BUSY_PATIENCE_MS) return found;
    await delay(ASK_AGAIN_MS);
  }
}

/** Another user can make a socket at a path in /tmp that has fallen free, and would be sent the operator's token. */
export function isOwnSocket(path: string): boolean {
  try {
    const stats = lstatSync(path);
    return stats.isSocket() && stats.uid === process.getuid?.();
  } catch {
    return false;
  }
}

export function isListening(path: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(path, () => {
      socket.destroy();
      resolve(true);
    });
    // A full backlog is a busy supervisor, not an absent one.
    socket.on('error', (error: NodeJS.ErrnoException) => resolve(error.code === 'EAGAIN'));
  });
}
