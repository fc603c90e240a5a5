import { buffer } from 'node:stream/consumers';
import * as z from 'zod/mini';
import { askFor } from '../client/asked.ts';
import { connect } from '../client/connect.ts';
import { linkOf } from '../client/link.ts';
import { checkTimeout } from '../common/duration.ts';
import type { Environment } from '../common/environment.ts';
import { PolicyError, RefusedError, SupervisorError, UsageError } from '../common/errors.ts';
import type { SessionState } from '../common/session.ts';
import { validate } from '../common/validate.ts';
import type { Choices } from '../launch/choices.ts';
import { choicesShape } from '../launch/request.ts';
import { AgentNotScopedError, UnknownCredentialKeyError } from '../rules/credentials/errors.ts';
import { carryOut } from '../runner/carry-out.ts';
import { Guard } from '../runner/guard.ts';
import type { Stdio } from '../runner/types.ts';
import { wipeEnvironmentBlock } from '../system/environment-block.ts';
import { environment } from './environment.ts';

export interface SupervisorOptions {
  /** The project root. By default it is found from the current directory. */
  workdir?: string;
  /** The operator's settings file. */
  config?: string;
  /** A running supervisor's socket path or URL. */
  server?: string;
  /** In place of `process.env`. */
  env?: Environment;
}

/** The options of the `run` command that have the same names, and these. */
export interface RunOptions extends Choices {
  sandbox?: 'auto' | 'bwrap' | 'srt' | 'docker' | 'podman';
  /** Above zero, and at most 24 days. */
  timeoutMs?: number;
  /** By default, the current directory. */
  cwd?: string;
  /** The environment to filter. By default, the supervisor's. */
  env?: Environment;
  /** `capture` collects the output in the result. The default is `inherit`. */
  stdio?: 'inherit' | 'ignore' | 'capture';
  /** Called once the agent has started. */
  onStart?(sessionId: string): void;
}

export interface RunResult {
  sessionId: string;
  taskId: string;
  state: Extract<SessionState, 'exited' | 'stopped' | 'timed_out' | 'lost'>;
  exitCode: number | null;
  signal: string | null;
  /** Empty unless `stdio` is `capture`. */
  stdout: string;
  stderr: string;
  /** What the command would print as warnings, such as that `warn` mode let a refusal through. */
  warnings: readonly string[];
}

export interface Supervisor {
  /** Launches a command through the pipeline, and resolves when none of its processes is left. A refusal rejects. */
  run(argv: readonly string[], options?: RunOptions): Promise<RunResult>;
  /** Ends a session's lease. Its `run` resolves once the processes are gone. */
  stop(sessionId: string): Promise<void>;
  /** Waits for the runs under way, and then releases the store and the listeners. */
  close(): Promise<void>;
}

const path = z.optional(z.string());
const SUPERVISOR_OPTIONS = z.strictObject({ workdir: path, config: path, server: path, env: z.optional(environment) });

const RUN_OPTIONS = z.strictObject({
  ...choicesShape(),
  timeoutMs: z.optional(z.number()),
  cwd: path,
  env: z.optional(environment),
  stdio: z.optional(z.enum(['inherit', 'ignore', 'capture'])),
  onStart: z.optional(z.custom<RunOptions['onStart']>((value) => typeof value === 'function')),
});

const STDIO: Record<NonNullable<RunOptions['stdio']>, Stdio> = {
  inherit: ['inherit', 'inherit', 'inherit'],
  ignore: ['ignore', 'ignore', 'ignore'],
  capture: ['ignore', 'pipe', 'pipe'],
};

const STATES = { exit: 'exited', stop: 'stopped', timeout: 'timed_out', 'cut-off': 'lost' } as const;

/** Uses the project's running supervisor if there is one, and otherwise embeds one, as every command does. */
export async function openSupervisor(options: SupervisorOptions = {}): Promise<Supervisor> {
  const { env: hostEnv = process.env, ...where } = validate('the options', SUPERVISOR_OPTIONS, options);
  // The host is its agents' parent.
  wipeEnvironmentBlock();
  const onFault = (error: unknown) => process.emitWarning(error as Error);
  const connection = await connect({ ...where, cwd: process.cwd(), env: hostEnv, onFault });
  const guard = new Guard(hostEnv);
  const running = new Set<Promise<unknown>>();
  let closing: Promise<void> | undefined;

  async function run(argv: readonly string[], options: RunOptions): Promise<RunResult> {
    if (closing) throw new UsageError('the supervisor has been closed');
    const given = validate('the options', RUN_OPTIONS, options);
    const { cwd = process.cwd(), env = hostEnv, stdio = 'inherit', timeoutMs, onStart } = given;
    if (timeoutMs !== undefined) checkTimeout('`timeoutMs`', timeoutMs);
    let output: Promise<Buffer | ''>[] = [];
    const warnings: string[] = [];
    const onWarning = (message: string) => warnings.push(message);
    const { sessionId, taskId, ending, exit } = await carryOut({
      link: linkOf(connection, askFor(argv, options, { env, cwd, hostEnv }), onWarning),
      cwd,
      hostEnv,
      stdio: STDIO[stdio],
      timeoutMs,
      guard,
      onWarning,
      onStart({ plan, stdout, stderr }) {
        output = [stdout, stderr].map(async (stream) => (stream ? buffer(stream) : ''));
        warnings.push(...plan.warnings);
        if (onStart) queueMicrotask(() => onStart(plan.session_id));
      },
    });
    const [stdout = '', stderr = ''] = (await Promise.all(output)).map(String);
    const state = STATES[ending];
    return { sessionId, taskId, state, exitCode: exit.code, signal: exit.signal, stdout, stderr, warnings };
  }

  return {
    run(argv, options = {}) {
      const result = run(argv, options)
        .catch(throwAsItsClass)
        .finally(() => running.delete(result));
      running.add(result);
      return result;
    },
    async stop(sessionId) {
      await connection.client.call('stopSession', { session: sessionId }).catch(throwAsItsClass);
    },
    close() {
      closing ??= Promise.allSettled(running).then(
        async () => void (await Promise.all([guard.close(), connection.client.close()])),
      );
      return closing;
    },
  };
}

const BY_NAME = new Map<string, { prototype: object }>(
  Object.entries({ AgentNotScopedError, UnknownCredentialKeyError }),
);
const BY_CODE = new Map(Object.entries({ invalid_policy: PolicyError, refused: RefusedError, usage: UsageError }));

/** An error from a running supervisor arrives with a name and a code only. `instanceof` should not depend on that. */
function throwAsItsClass(error: unknown): never {
  const found = error instanceof SupervisorError && (BY_NAME.get(error.name) ?? BY_CODE.get(error.code));
  throw found ? Object.setPrototypeOf(error, found.prototype) : error;
}
