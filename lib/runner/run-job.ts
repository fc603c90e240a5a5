import { setImmediate as nextTurn } from 'node:timers/promises';
import { asSupervisorError } from '../common/errors.ts';
import type { RunnerReport } from '../common/session.ts';
import type { LaunchPlan } from '../pipeline/types.ts';
import { RunnerFile } from '../store/runner-file.ts';
import { monotonicMs } from '../system/clock.ts';
import { Restarts, relaunch } from './restarts.ts';
import { SessionTether } from './tether.ts';
import type { Ending, Job, Outcome } from './types.ts';

/** After a `stop` the supervisor has a reason of its own, and keeps it. */
const REASONS: Record<Ending, RunnerReport['reason']> = {
  exit: 'exit',
  timeout: 'timeout',
  stop: 'lost',
  'cut-off': 'lost',
};

/** Asks for a plan and carries it out. Each restart asks again, and so goes through the whole pipeline. */
export async function runJob(job: Job): Promise<Outcome> {
  const { link, guard, owner } = job;
  // Locked before the request, so that there is no moment at which a lease could outlive this process unseen.
  const file = link.stateDir === undefined ? undefined : new RunnerFile(link.stateDir);
  let plan: LaunchPlan | undefined;
  let tether: SessionTether | undefined;
  try {
    [plan] = await Promise.all([link.launch({ runner: file?.name }), warmUp(job).catch(() => {})]);
    const deadline = job.timeoutMs === undefined ? undefined : monotonicMs() + job.timeoutMs;
    const restarts = new Restarts(job.maxRestarts ?? 0, deadline);
    for (;;) {
      tether = new SessionTether(plan, link, file);
      const startedAt = monotonicMs();
      const outcome = await runOrReportFailure(job, plan, tether, deadline);
      const backOffMs = owner?.wasAskedToEnd ? undefined : restarts.after(outcome, monotonicMs() - startedAt);
      const next = backOffMs === undefined ? 'nothing' : 'restart';
      await tether.report({ reason: REASONS[outcome.ending], exit: outcome.exit, next });
      if (backOffMs === undefined) return outcome;

      owner?.release();
      job.onRestart?.(outcome, backOffMs);
      const fields = { runner: file?.name, restart_of: plan.session_id };
      const relaunched = await relaunch(() => link.launch(fields), tether, backOffMs, deadline);
      if (relaunched === 'stop') return { ...outcome, ending: 'stop' };
      if (relaunched === 'too-late') return outcome;
      guard?.release(plan.session_id);
      plan = relaunched;
      file?.forgetReports();
    }
  } finally {
    if (plan) guard?.release(plan.session_id);
    file?.close({ keep: tether?.isHeard === false });
  }
}

/** Does, while the supervisor is judging, what would otherwise lie between plan and agent. A fault shows again there. */
async function warmUp({ guard }: Job): Promise<void> {
  // One turn to connect and one to send the request.
  await nextTurn();
  await nextTurn();
  guard?.start();
  await import('./run-session.ts');
}

async function runOrReportFailure(
  job: Job,
  plan: LaunchPlan,
  tether: SessionTether,
  deadline: number | undefined,
): Promise<Outcome> {
  try {
    job.onPlan?.(plan);
    const { runSession } = await import('./run-session.ts');
    return await runSession(job, plan, tether, deadline);
  } catch (error) {
    const exit = { code: asSupervisorError(error).exitCode, signal: null };
    await tether.report({ reason: 'exit', exit, next: 'nothing' });
    throw error;
  }
}
