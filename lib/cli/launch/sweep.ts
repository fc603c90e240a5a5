// What the guard does once its runner has been killed.
import { closeSync, constants, openSync, writeSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { Client } from '../../client/client.ts';
import type { Directions } from '../../client/connect.ts';
import { httpTransport } from '../../client/http.ts';
import type { RunnerReport } from '../../common/session.ts';
import type { Guarded, GuardOrders } from '../../runner/guard.ts';
import { ProcessTree } from '../../runner/process-tree.ts';
import { RESET_SCREEN } from '../../system/terminal.ts';

/** Both are short, so that the tree is gone within two seconds of the runner. */
const WAIT_FOR_SUPERVISOR_MS = 300;
const GRACE_MS = 700;

export async function sweep({ directions, jobs }: GuardOrders): Promise<void> {
  await Promise.allSettled(jobs.map((agent) => sweepOne(agent, directions as Directions)));
}

async function sweepOne(agent: Guarded, directions: Directions): Promise<void> {
  const { session, token, mark, root, cleanup, terminal } = agent;
  const tree = new ProcessTree(mark, root);
  tree.scan();
  const tell = (report: RunnerReport) => tellSupervisor(directions, token, { session, ...report }).catch(() => {});

  // With an embedded supervisor the lease ended with the runner, whose lock and port are gone.
  if ('address' in directions) await Promise.race([tell({ reason: 'lost' }), delay(WAIT_FOR_SUPERVISOR_MS)]);
  const leaveSandbox = async () => cleanup && (await import('../../sandbox/enter.ts')).leaveSandbox(cleanup);
  // A container goes first, since its runtime cannot remove one whose monitor has been killed.
  if (cleanup?.container) await leaveSandbox().catch(() => {});
  await tree.end(GRACE_MS);
  await Promise.allSettled([
    tell({ reason: 'lost', next: 'nothing' }),
    !cleanup?.container && leaveSandbox(),
    terminal && resetScreen(terminal),
  ]);
}

async function tellSupervisor(
  directions: Directions,
  token: string,
  report: RunnerReport & { session: string },
): Promise<void> {
  if ('address' in directions) {
    const client = new Client(await httpTransport(directions.address), token);
    await client.call('reportSession', report, { timeoutMs: 10_000 });
    return;
  }
  // Embedding a supervisor is enough: it starts by finding out which runners have died.
  const { embed } = await import('../../server/embedded.ts');
  await (await embed({ ...directions.location, env: { HOME: directions.home } }, () => {})).close();
}

/** The shell has put the modes back by itself, as it does for any job that is killed. */
async function resetScreen(device: string): Promise<void> {
  const fd = openSync(device, constants.O_WRONLY | constants.O_NOCTTY | constants.O_NONBLOCK);
  writeSync(fd, RESET_SCREEN);
  closeSync(fd);
}
