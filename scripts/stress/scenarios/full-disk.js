// The disk is left with a few blocks or none before each launch, so that it runs out at one write after another.
import { join } from 'node:path';
import { until } from '../../support/project.js';
import { sealsOf } from '../invariants.js';
import { mountSmallDisk } from '../mounts.js';
import { MODES } from '../rig.js';

/** `blocks` is somewhat more than one launch writes there. */
const DISKS = {
  records: { directoryOf: (rig) => rig.recordsDir, blocks: 4 },
  state: { directoryOf: (rig) => join(rig.env.HOME, '.local/state'), blocks: 100 },
};

export const cases = Object.keys(DISKS).flatMap((disk) =>
  MODES.map((mode) => ({ title: `Full disk under the ${disk}, ${mode}`, disk, mode })),
);

export async function play(rig, { disk, mode, random, scaled }) {
  const { directoryOf, blocks } = DISKS[disk];
  const leaveFree = mountSmallDisk(rig, directoryOf(rig));
  const server = mode === 'served' ? await rig.serve() : undefined;
  const counts = { ran: 0, refused: 0 };
  const launchWith = async (freeBlocks) => {
    leaveFree(freeBlocks);
    const before = rig.started().length;
    const { status, stderr } = await rig.launch('exit').ended;
    const hasRun = rig.started().length > before;
    counts[hasRun ? 'ran' : 'refused']++;
    const isRight = hasRun ? status === 0 : status === 125 && /space|full|disk/i.test(stderr);
    rig.expect(isRight, `with ${freeBlocks} blocks free, ${hasRun ? 'ran' : 'refused'} with ${status}: ${stderr}`);
  };

  // At first use, when keys and folders are still to be made.
  for (const freeBlocks of [0, 1, 2, 3]) await launchWith(freeBlocks);
  leaveFree();
  await rig.requireLaunch();

  const [stopped, spared] = [await rig.resident(), await rig.resident()];
  for (let count = scaled(60); count > 0; count--) await launchWith(random(blocks));

  // A `stop` that cannot be stored may fail, but one that succeeds must have ended the agent.
  leaveFree(0);
  const { status } = await rig.command('stop', stopped.session);
  if (status !== 0) stopped.child.kill('SIGTERM');
  await until(() => !stopped.isRunning(), 20_000);

  leaveFree();
  await rig.requireLaunch();
  rig.expect(spared.isRunning() && server?.isRunning() !== false, 'the full disk ended a running agent, or `serve`');
  rig.expect(counts.refused > 0, 'the disk was never full');
  return `${counts.refused} refused, ${counts.ran} ran, ${sealsOf(rig).length} tears sealed; \`stop\` exited with ${status}`;
}
