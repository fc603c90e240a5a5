import { RefusedError } from '../common/errors.ts';
import type { LaunchPlan } from '../launch/plan.ts';
import { monotonicMs } from '../system/clock.ts';
import { enterBoundary } from './boundary.ts';
import { RunningAgent } from './running-agent.ts';
import type { SessionTether } from './tether.ts';
import type { Ending, Outcome, Run } from './types.ts';

/** Carries out one plan, from the start of the agent until none of its processes is left. */
export async function runSession(
  run: Run,
  plan: LaunchPlan,
  tether: SessionTether,
  deadline: number | undefined,
): Promise<Outcome> {
  const boundary = await enterBoundary(run, plan);
  try {
    // A launch can take a while, as when a secret source asks for a passphrase.
    if (await tether.isCalledOff()) throw new RefusedError(`${plan.session_id} was stopped before it had started`);
    const agent = await RunningAgent.start(run, plan, boundary);
    let ending: Ending;
    try {
      const ended = endingOf(agent, tether, deadline).finally(boundary.cut);
      if (plan.network) await Promise.race([boundary.connect(agent.child.pid), ended]);
      run.onStart?.({ plan, stdout: agent.child.stdout, stderr: agent.child.stderr });
      void tether.report({ pid: agent.child.pid });
      ending = await ended;
      // The lease ends before the processes do. When none is left, the final report is soon enough.
      if (ending === 'timeout' || (ending === 'exit' && !agent.isGone()))
        await tether.report({ reason: ending, exit: agent.exit });
    } finally {
      await agent.end();
    }
    return { sessionId: plan.session_id, taskId: plan.task_id, ending, exit: await agent.child.exited };
  } finally {
    await boundary.leave();
  }
}

/** Whichever comes first: the agent's exit, the time limit, or the end of the lease. */
function endingOf({ child }: RunningAgent, tether: SessionTether, deadline: number | undefined): Promise<Ending> {
  return new Promise((resolve) => {
    const end = (ending: Ending) => {
      clearTimeout(timer);
      stopWatching();
      resolve(ending);
    };
    const timer =
      deadline === undefined ? undefined : setTimeout(end, Math.max(0, deadline - monotonicMs()), 'timeout');
    const stopWatching = tether.watch(end);
    void child.exited.then(() => end('exit'));
  });
}
