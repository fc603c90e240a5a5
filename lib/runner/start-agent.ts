// The only place where an agent is started.
import type { Readable } from 'node:stream';
import { execa, type Options } from 'execa';
import { SupervisorError } from '../common/errors.ts';
import { programName } from '../common/program-name.ts';
import type { Exit } from '../common/session.ts';
import type { ScrubbedEnv } from '../credentials/scrub.ts';
import { withMark } from '../system/process-mark.ts';
import type { Job } from './types.ts';

export interface Child {
  pid: number;
  stdout: Readable | null;
  stderr: Readable | null;
  exited: Promise<Exit>;
  /** Also waits for its piped output, which whatever it started may still be writing. */
  drained: Promise<unknown>;
}

/** Starts `argv` with exactly `env`, which only the scrub can produce, and with no shell. */
export function startAgent(
  argv: readonly string[],
  env: ScrubbedEnv,
  mark: number,
  { cwd, stdio, user }: Job,
): Child | Promise<never> {
  const [program = '', ...args] = argv;
  if (program === '') return Promise.reject(cannotStart(argv, 'ENOENT'));
  const subprocess = withMark(mark, () =>
    execa(program, args, {
      // Unless the variable is named here, Node hands its own to every child.
      env: { NODE_V8_COVERAGE: undefined, ...env },
      extendEnv: false,
      cwd,
      stdio: stdio as Options['stdio'],
      ...user,
      buffer: false,
      cleanup: false,
      reject: false,
    }),
  );
  const { pid, stdout, stderr } = subprocess;
  // execa's own error is not passed on, since it quotes the arguments.
  if (pid === undefined) return subprocess.then(({ code }) => Promise.reject(cannotStart(argv, code)));
  const exited = new Promise<Exit>((resolve) => subprocess.once('exit', (code, signal) => resolve({ code, signal })));
  return { pid, stdout, stderr, exited, drained: subprocess };
}

const CAUSES: Record<string, string> = { EACCES: 'permission denied', E2BIG: 'the arguments are too long' };

function cannotStart(argv: readonly string[], code = 'unknown error'): SupervisorError {
  if (code === 'ENOENT') return new SupervisorError('command_not_found', `command not found: \`${programName(argv)}\``);
  return new SupervisorError('cannot_execute', `cannot execute \`${programName(argv)}\`: ${CAUSES[code] ?? code}`);
}
