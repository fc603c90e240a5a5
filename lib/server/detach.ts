import { text } from 'node:stream/consumers';
import { errorFrom, SupervisorError } from '../common/errors.ts';
import type { Location } from '../policy/location.ts';
import type { DetachedAnswer, DetachedLaunch, DetachedOrder, Started } from '../runner/detached-protocol.ts';
import { runnerVariables } from '../sandbox/variables.ts';
import { startHelper } from '../system/helper-program.ts';
import { ownCommand } from '../system/package.ts';

/**
 * Starts the same runner as `run`, as a program that outlives the supervisor. It comes back to the control socket for
 * its plan like any other. The caller's environment travels by pipe, and never becomes the runner's own.
 */
export async function startDetached(
  { env, stateDir }: Location,
  socket: string,
  launch: DetachedLaunch,
): Promise<Started> {
  const runner = startHelper(ownCommand('internal', 'runner'), runnerVariables(env), ['pipe', 'pipe', 'ignore']);
  const order: DetachedOrder = { ...launch, socket, stateDir };
  // A failure shows as an empty answer.
  runner.stdin?.on('error', () => {}).end(JSON.stringify(order));

  const printed = runner.stdout ? await text(runner.stdout) : '';
  if (printed === '')
    throw new SupervisorError('failed', 'the background runner ended before it had started the agent');
  const answer: DetachedAnswer = JSON.parse(printed);
  if ('error' in answer) throw errorFrom(answer.error);
  return answer;
}
