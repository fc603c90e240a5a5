import { lstatSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { parseObject } from '../common/json.ts';
import { readIfPresent, replaceFile } from '../system/files.ts';
import { inspectProcess, type ProcessIdentity } from '../system/processes.ts';

/** Where `serve` listens, or last did. The file outlives it, so that the next one takes the same port. */
export type ServerFile = { socket: string; port: number; version?: string; process?: ProcessIdentity };

/** A damaged one counts as absent, and the next `serve` replaces it. */
export function readServerFile(stateDir: string): ServerFile | undefined {
  return parseObject(readIfPresent(join(stateDir, 'server.json'))) as ServerFile | undefined;
}

export function writeServerFile(stateDir: string, content: ServerFile): void {
  replaceFile(join(stateDir, 'server.json'), JSON.stringify(content), { mode: 0o600, flush: true });
}

/** This project's running supervisor. */
export async function findRunning(stateDir: string): Promise<(ServerFile & { suspendedPid?: number }) | undefined> {
  const found = readServerFile(stateDir);
  if (found === undefined || !isOwnSocket(found.socket)) return undefined;
  // The process says more than the socket: on macOS a full backlog refuses a connection, as a dead process's socket does.
  const now = found.process && inspectProcess(found.process.pid);
  if (now && now.started === found.process?.started && now.state !== 'zombie')
    return now.state === 'stopped' ? { ...found, suspendedPid: now.pid } : found;
  // It may be in another process namespace.
  return (await isListening(found.socket)) ? found : undefined;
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
