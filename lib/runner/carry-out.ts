import { setImmediate as nextTurn } from 'node:timers/promises';
import { asSupervisorError } from '../common/errors.ts';
import type { RunnerReport } from '../common/session.ts';
import type { LaunchPlan } from '../launch/plan.ts';
import { RunnerFile } from '../store/runner-file.ts';
import { monotonicMs } from '../system/clock.ts';
import { Restarts, relaunch } from './restarts.ts';
import { SessionTether } from './tether.ts';
import type { Ending, Outcome, Run } from './types.ts';

/** After a `stop` the supervisor has a reason of its own, and keeps it. */
const REASONS: Record<Ending, RunnerReport['reason']> = {
  exit: 'exit',
  timeout: 'timeout',
  stop: 'lost',
  'cut-off': 'lost',
};

/** Asks for a plan and carries it out. Each restart asks again, and so goes through the whole pipeline. */
export async function carryOut(run: Run): Promise<Outcome> {
  const { link, guard, owner } = run;
  // Locked before the request, so that there is no moment at which a lease could outlive this process unseen.
  const file = link.stateDir === undefined ? undefined : new RunnerFile(link.stateDir);
  let plan: LaunchPlan | undefined;
  let tether: SessionTether | undefined;
  try {
    [plan] = await Promise.all([link.launch({ runner: file?.name }), warmUp(run).catch(() => {})]);
    const deadline = run.timeoutMs === undefined ? undefined : monotonicMs() + run.timeoutMs;
    const restarts = new Restarts(run.maxRestarts ?? 0, deadline);
    for (;;) {
      tether = new SessionTether(plan, link, file);
      const startedAt = monotonicMs();
      const outcome = await runOrReportFailure(run, plan, tether, deadline);
      const backOffMs = owner?.wasAskedToEnd ? undefined : restarts.after(outcome, monotonicMs() - startedAt);
      const next = backOffMs === undefined ? 'nothing' : 'restart';
      const ended = { reason: REASONS[outcome.ending], exit: outcome.exit };
      if (run.afterAgent && next === 'nothing') await tether.report(ended).then(run.afterAgent);
      const reported = tether.report({ ...ended, next });
      if (owner && file && next === 'nothing') {
        // The report is on file by now, and this process has no other agent.
        guard?.release(plan.session_id);
        void guard?.close();
      }
      await reported;
      if (backOffMs === undefined) return outcome;

      owner?.release();
      run.onRestart?.(outcome, backOffMs);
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
async function warmUp({ guard }: Run): Promise<void> {
  // One turn to connect and one to send the request.
  await nextTurn();
  await nextTurn();
  guard?.start();
  await import('./run-session.ts');
}

async function runOrReportFailure(
  run: Run,
  plan: LaunchPlan,
  tether: SessionTether,
  deadline: number | undefined,
): Promise<Outcome> {
  try {
    run.onPlan?.(plan);
    const { runSession } = await import('./run-session.ts');
    return await runSession(run, plan, tether, deadline);
  } catch (error) {
    const exit = { code: asSupervisorError(error).exitCode, signal: null };
    await tether.report({ reason: 'exit', exit, next: 'nothing' });
    throw error;
  }
}
