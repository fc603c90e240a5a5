// Many agents are launched at the same moment in a new project, live together, and are ended in three ways.
import { until } from '../../support/project.js';
import { brokenInvariants } from '../invariants.js';
import { inParallel, MODES } from '../rig.js';

export const cases = MODES.map((mode) => ({ title: `Agents at once, ${mode}`, mode }));

export async function play(rig, { mode, random, scaled }) {
  if (mode === 'served') await rig.serve();
  const startedAt = performance.now();
  const runners = Array.from({ length: scaled(200) }, () => rig.launch('stay'));
  const settled = () => rig.started().filter((id) => rig.pidOf(id)).length + runners.filter(hasEnded).length;
  await until(() => settled() >= runners.length, 300_000);
  const seconds = Math.round((performance.now() - startedAt) / 1000);
  for (const { ended } of runners.filter(hasEnded)) rig.faults.push(`a launch failed: ${(await ended).stderr}`);
  rig.faults.push(...(await brokenInvariants(rig)));

  const sessions = rig.started();
  const endings = sessions.map(() => random(3));
  await inParallel(sessions.length, 8, async (index) => {
    const session = sessions[index];
    if (endings[index] === 0) process.kill(rig.pidOf(session), 'SIGKILL');
    if (endings[index] !== 1) return;
    const { status, stderr } = await rig.command('stop', session);
    rig.expect(status === 0, `\`stop\` ended with ${status}: ${stderr}`);
  });
  for (const { child } of runners) child.kill('SIGTERM');
  await until(() => runners.every(hasEnded), 120_000);
  rig.expect(rig.processes().length === 0, 'processes outlived their runners');
  return `${sessions.length} of ${runners.length} running together after ${seconds} s; then killed, stopped or sent SIGTERM`;
}

function hasEnded(runner) {
  return !runner.isRunning();
}
