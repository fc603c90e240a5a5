import { readIfPresent } from '../system/files.ts';
import type { SandboxPlan } from './types.ts';

/**
 * The process to signal in order to signal the agent, given the one that the runner started. A container's client
 * passes signals on. bwrap does not: the agent is the first child of its init, and `undefined` until that has forked.
 */
export function agentProcess(plan: SandboxPlan | undefined, started: number): number | undefined {
  if (plan?.backend !== 'bwrap') return started;
  const init = firstChild(started);
  return init === undefined ? undefined : firstChild(init);
}

function firstChild(pid: number): number | undefined {
  return Number.parseInt(readIfPresent(`/proc/${pid}/task/${pid}/children`) ?? '', 10) || undefined;
}
