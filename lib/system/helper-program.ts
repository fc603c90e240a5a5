// The supervisor's own helpers start here. Agents never do: they start in runner/start-agent.ts.

import { type ChildProcess, type StdioOptions, spawn, spawnSync } from 'node:child_process';
import type { Environment } from '../common/environment.ts';
import { errnoOf } from '../common/errors.ts';
import { spawnCarefully } from './careful-spawn.ts';
import { exitOf } from './child-exit.ts';
import { inheritingNohup } from './hang-up.ts';

export interface HelperOptions {
  /** The helper's whole environment. */
  env: Environment;
  timeoutMs: number;
  input?: string;
  cwd?: string;
  maxBytes?: number;
}

export interface HelperResult {
  stdout: string;
  stderr: string;
  /** How it failed, such as `exited with code 1`. It quotes neither arguments nor output, which may be secret. */
  failure?: string;
}

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

/** Runs a helper to its end, with no shell. */
export async function runHelper(argv: readonly string[], options: HelperOptions): Promise<HelperResult> {
  const { execa } = await import('execa');
  const [program = '', ...args] = inheritingNohup(argv, options.env, options.cwd);
  const settings = {
    env: options.env,
    extendEnv: false,
    cwd: options.cwd,
    input: options.input ?? '',
    timeout: options.timeoutMs,
    killSignal: 'SIGKILL',
    maxBuffer: options.maxBytes ?? MAX_OUTPUT_BYTES,
    stripFinalNewline: false,
    cleanup: false,
    reject: false,
    // Or NODE_DEBUG could have execa print the output.
    verbose: 'none',
  } as const;
  const helper = spawnCarefully(() => execa(program, args, settings));
  const exited = exitOf(helper);
  // A process that the helper started can hold the pipes open after the helper itself has been killed.
  const giveUp = setTimeout(() => {
    helper.stdout.destroy();
    helper.stderr.destroy();
  }, options.timeoutMs);
  const result = await helper.finally(() => clearTimeout(giveUp));
  const output = { stdout: result.stdout ?? '', stderr: result.stderr ?? '' };
  const signal = result.exitCode === 0 ? (await exited).signal : result.signal;
  if (!result.failed && !signal) return output;
  if (result.timedOut) return { ...output, failure: `did not finish within ${options.timeoutMs} ms` };
  if (result.isMaxBuffer) return { ...output, failure: `printed more than ${settings.maxBuffer} bytes` };
  if (signal) return { ...output, failure: `was killed by ${signal}` };
  if (result.exitCode === undefined) return { ...output, failure: `could not be started (${result.code})` };
  return { ...output, failure: `exited with code ${result.exitCode}` };
}

/** The same, for when nothing else may happen meanwhile. `descriptors` become the helper's, from 3 on. */
export function runHelperSync(
  [program = '', ...args]: readonly string[],
  { env, timeoutMs, input = '', descriptors = [] }: Omit<HelperOptions, 'cwd'> & { descriptors?: readonly number[] },
): { stdout: Buffer; failure?: string } {
  const stdio: StdioOptions = ['pipe', 'pipe', 'ignore', ...descriptors];
  const limits = { timeout: timeoutMs, killSignal: 'SIGKILL', maxBuffer: 16 * MAX_OUTPUT_BYTES } as const;
  const result = spawnCarefully(() => spawnSync(program, args, { env, input, stdio, cwd: '/', ...limits }));
  const { status, signal, error } = result;
  const stdout = result.stdout ?? Buffer.alloc(0);
  if (status === 0) return { stdout };
  if (status !== null) return { stdout, failure: `exited with code ${status}` };
  return { stdout, failure: error ? `failed (${errnoOf(error)})` : `was killed by ${signal}` };
}

/** Starts a helper in a session of its own, to outlive this process. */
export function startHelper(argv: readonly string[], env: Environment, stdio: StdioOptions): ChildProcess {
  const [program = '', ...args] = argv;
  const child = spawnCarefully(() => spawn(program, args, { env, stdio, cwd: '/', detached: true }));
  child.unref();
  return child;
}

export type { ChildProcess };
