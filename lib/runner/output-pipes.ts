import { closeSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { openPipe } from '../system/pipe.ts';
import type { Stdio } from './types.ts';

export interface OutputPipes {
  /** What to give the agent, with a descriptor for each pipe. */
  stdio: Stdio;
  stdout: Readable | null;
  stderr: Readable | null;
  /** Resolves when nobody is left to write to them. */
  drained: Promise<unknown>;
  /** Call this once the agent has its own copies. */
  closeWritingEnds(): void;
}

/** Opens the pipes that `wanted` asks for. */
export function openOutputPipes(wanted: Stdio): OutputPipes {
  const pipes = openAllOrNone(wanted);
  const streams = pipes.map((pipe) => pipe && new Socket({ fd: pipe.read, writable: false }));
  return {
    stdio: wanted.map((kind, fd) => pipes[kind === 'stdout' ? 1 : fd]?.write ?? kind),
    stdout: streams[1] ?? null,
    stderr: streams[2] ?? null,
    drained: Promise.all(streams.map((stream) => stream && new Promise((resolve) => stream.once('close', resolve)))),
    closeWritingEnds() {
      for (const pipe of pipes) if (pipe) closeSync(pipe.write);
    },
  };
}

function openAllOrNone(wanted: Stdio) {
  const pipes: (ReturnType<typeof openPipe> | undefined)[] = [];
  try {
    for (const kind of wanted) pipes.push(kind === 'pipe' ? openPipe() : undefined);
    return pipes;
  } catch (error) {
    for (const pipe of pipes) if (pipe) [pipe.read, pipe.write].forEach(closeSync);
    throw error;
  }
}
