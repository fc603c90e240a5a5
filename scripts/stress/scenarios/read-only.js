// The records turn read-only under a running agent: all of them, and then each half.
import { join } from 'node:path';
import { until } from '../../support/project.js';
import { whileReadOnly } from '../mounts.js';
import { inParallel, MODES } from '../rig.js';

const FOLDERS = ['.', 'audit', 'runtime'];

export const cases = MODES.map((mode) => ({ title: `Read-only \`.sdd\`, ${mode}`, mode }));

export async function play(rig, { mode, scaled }) {
  if (mode === 'served') await rig.serve();
  let refused = 0;
  for (const folder of FOLDERS) {
    const resident = await rig.resident();
    const before = rig.started().length;
    await whileReadOnly(join(rig.recordsDir, folder), async () => {
      await inParallel(scaled(10), 3, async () => {
        const { status, stderr } = await rig.launch('exit').ended;
        if (status === 125 && /read-only/i.test(stderr)) refused++;
        else rig.faults.push(`with ${folder} read-only, a launch ended with ${status}: ${stderr}`);
      });
      await rig.command('stop', resident.session);
      await until(() => !resident.isRunning(), 20_000);
    });
    rig.expect(rig.started().length === before, `an agent started with ${folder} read-only`);
  }
  await rig.requireLaunch();
  return `${refused} launches refused; \`stop\` still ended running agents`;
}
