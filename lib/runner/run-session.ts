import { readlinkSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { isatty } from 'node:tty';
import { scrubStorageKeys } from '../credentials/scrub.ts';
import type { LaunchPlan } from '../pipeline/types.ts';
import { agentProcess } from '../sandbox/agent-process.ts';
import { newMark } from '../system/process-mark.ts';
import { IS_LINUX, inspectProcess } from '../system/processes.ts';
import type { GuardJob } from './guard.ts';
import { askToEnd, ProcessTree } from './process-tree.ts';
import { type Child, startAgent } from './start-agent.ts';
import type { SessionTether } from './tether.ts';
import type { Ending, Job, Outcome } from './types.ts';

/** How long to wait for output from a process that could not be killed. */
const DRAIN_MS = 1000;

/** Carries out one plan, from the start of the agent until none of its processes is left. */
export async function runSession(
  job: Job,
  plan: LaunchPlan,
  tether: SessionTether,
  deadline: number | undefined,
): Promise<Outcome> {
  const { guard, owner } = job;
  const sandbox = plan.sandbox ? await import('../sandbox/enter.ts') : undefined;
  const terminal = job.stdio[1] === 'inherit' && isatty(0) && isatty(1);
  const entry = plan.sandbox
    ? sandbox?.enterSandbox(plan.sandbox, { ...plan, cwd: job.cwd, hostEnv: job.hostEnv, terminal })
    : undefined;
  const leaveSandbox = async () => entry && sandbox?.leaveSandbox(entry.cleanup);

  const mark = newMark();
  const guarded: GuardJob = {
    session: plan.session_id,
    token: plan.runner_token,
    directions: job.link.directions,
    mark,
    cleanup: entry?.cleanup,
  };
  if (terminal && IS_LINUX) guarded.terminal = readlinkSync('/proc/self/fd/1');
  try {
    guard?.watch(guarded);
    const { argv, env } = entry ?? plan;
    const starting = startAgent(argv, scrubStorageKeys(env), mark, job);
    // Not awaited once started: until it is attended, a signal would end this process rather than reach the agent.
    const child = starting instanceof Promise ? await starting : starting;
    const root = inspectProcess(child.pid);
    const tree = new ProcessTree(mark, root, owner?.adopted);
    guard?.watch({ ...guarded, root });
    attend(job, plan, child);
    void tether.report({ pid: child.pid });

    const ending = await endingOf(child, tether, deadline);
    const exit = ending === 'exit' ? await child.exited : undefined;
    if (exit === undefined || entry?.cleanup.removeContainer || tree.scan().length > 0) {
      owner?.stayAwake();
      if (ending === 'exit' || ending === 'timeout') await tether.report({ reason: ending, exit });
      if (entry?.cleanup.removeContainer) {
        // The client passes TERM into the container. Its helpers on the host must last until that is removed.
        askToEnd(root ? [root] : []);
        await within(plan.stop_grace_ms, child.exited);
        await leaveSandbox();
      }
      await tree.end(plan.stop_grace_ms);
    }
    const outcome = { sessionId: plan.session_id, taskId: plan.task_id, ending, exit: await child.exited };
    if (job.stdio.includes('pipe')) await within(DRAIN_MS, child.drained);
    owner?.restoreTerminal(outcome.exit, ending !== 'exit');
    return outcome;
  } finally {
    await leaveSandbox();
  }
}

function attend({ owner, onStart }: Job, plan: LaunchPlan, child: Child): void {
  let hasExited = false;
  void child.exited.then(() => {
    hasExited = true;
  });
  owner?.attend({
    pid: child.pid,
    agentPid: () => agentProcess(plan.sandbox ?? undefined, child.pid),
    isWrapped: plan.sandbox?.backend === 'bwrap',
    hasExited: () => hasExited,
  });
  onStart?.({ plan, stdout: child.stdout, stderr: child.stderr });
}

/** Whichever comes first: the agent's exit, the time limit, or the end of the lease. */
function endingOf(child: Child, tether: SessionTether, deadline: number | undefined): Promise<Ending> {
  return new Promise((resolve) => {
    const end = (ending: Ending) => {
      clearTimeout(timer);
      stopWatching();
      resolve(ending);
    };
    const timer = deadline === undefined ? undefined : setTimeout(end, deadline - performance.now(), 'timeout');
    const stopWatching = tether.watch(end);
    void child.exited.then(() => end('exit'));
  });
}

function within(milliseconds: number, promise: Promise<unknown>): Promise<unknown> {
  return Promise.race([promise, delay(milliseconds, undefined, { ref: false })]);
}
