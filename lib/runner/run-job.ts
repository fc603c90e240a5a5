import { setTimeout as delay } from 'node:timers/promises';
import { asSupervisorError } from '../common/errors.ts';
import type { RunnerReport } from '../common/session.ts';
import type { LaunchPlan } from '../pipeline/types.ts';
import { RunnerFile } from '../store/runner-file.ts';
import { runSession } from './run-session.ts';
import { SessionTether } from './tether.ts';
import type { Ending, Job, Outcome } from './types.ts';

const FIRST_BACK_OFF_MS = 250;
const MAX_BACK_OFF_MS = 30_000;
/** An agent that lasted this long was not failing at start-up, and its back-off begins anew. */
const STEADY_MS = 60_000;

/** After a `stop` the supervisor has a reason of its own, and keeps it. */
const REASONS: Record<Ending, RunnerReport['reason']> = {
  exit: 'exit',
  timeout: 'timeout',
  stop: 'lost',
  'cut-off': 'lost',
};

/** Asks for a plan and carries it out. Each restart asks again, and so goes through the whole pipeline. */
export async function runJob(job: Job): Promise<Outcome> {
  const { link, guard, owner, maxRestarts = 0 } = job;
  // Locked before the request, so that there is no moment at which a lease could outlive this process unseen.
  const file = link.stateDir === undefined ? undefined : new RunnerFile(link.stateDir);
  let tether: SessionTether | undefined;
  try {
    let plan = await link.launch({ runner: file?.name });
    const deadline = job.timeoutMs === undefined ? undefined : performance.now() + job.timeoutMs;
    for (let restarts = 0, failures = 0; ; restarts++, failures++) {
      const session = new SessionTether(plan, link, file);
      tether = session;
      const startedAt = performance.now();
      job.onPlan?.(plan);
      const outcome = await runSession(job, plan, session, deadline).catch((error) =>
        failToStart(job, plan, session, error),
      );

      if (performance.now() - startedAt > STEADY_MS) failures = 0;
      const backOffMs = Math.min(FIRST_BACK_OFF_MS * 2 ** failures, MAX_BACK_OFF_MS);
      const hasFailed = outcome.ending === 'exit' && outcome.exit.code !== 0 && !owner?.wasAskedToEnd;
      const restart = hasFailed && restarts < maxRestarts && performance.now() + backOffMs < (deadline ?? Infinity);
      await session.report({
        reason: REASONS[outcome.ending],
        exit: outcome.exit,
        next: restart ? 'restart' : 'nothing',
      });
      guard?.release(plan.session_id);
      if (!restart) return outcome;

      owner?.release();
      job.onRestart?.(outcome, backOffMs);
      const next = await relaunch(job, plan, session, file, backOffMs);
      if (next === undefined) return { ...outcome, ending: 'stop' };
      plan = next;
    }
  } finally {
    file?.close({ keep: tether?.isHeard === false });
  }
}

async function failToStart({ guard }: Job, plan: LaunchPlan, tether: SessionTether, error: unknown): Promise<never> {
  await tether.report({
    reason: 'exit',
    exit: { code: asSupervisorError(error).exitCode, signal: null },
    next: 'nothing',
  });
  guard?.release(plan.session_id);
  throw error;
}

/** Waits out the back-off, and any absence of the supervisor. Undefined when told to stop meanwhile. */
async function relaunch(
  { link }: Job,
  previous: LaunchPlan,
  tether: SessionTether,
  file: RunnerFile | undefined,
  backOffMs: number,
): Promise<LaunchPlan | undefined> {
  let plan: LaunchPlan | undefined;
  try {
    while (plan === undefined) {
      if (await isStoppedWithin(backOffMs, tether)) return undefined;
      if (!tether.isHeard) await tether.report({});
      plan = await link.launch({ runner: file?.name, restart_of: previous.session_id }).catch(unlessUnavailable);
    }
    return plan;
  } finally {
    if (plan === undefined) await tether.report({ next: 'nothing' });
  }
}

async function isStoppedWithin(milliseconds: number, tether: SessionTether): Promise<boolean> {
  const stopped = new AbortController();
  const stopWatching = tether.watch(() => stopped.abort());
  await delay(milliseconds, undefined, { signal: stopped.signal }).catch(() => {});
  stopWatching();
  return stopped.signal.aborted;
}

function unlessUnavailable(error: unknown): undefined {
  if (asSupervisorError(error).code !== 'unavailable') throw error;
}
