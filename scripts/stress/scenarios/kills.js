// SIGKILL at any moment of a launch. An embedded supervisor dies with its runner; `serve` is killed by itself.
import { setTimeout as delay } from 'node:timers/promises';
import { until } from '../../support/project.js';
import { sealsOf } from '../invariants.js';
import { MODES } from '../rig.js';

const AT_ONCE = 3;
/** A launch whose supervisor was killed under it fails as the supervisor's fault. */
const ENDINGS = [0, 125, 'SIGKILL'];

export const cases = MODES.map((mode) => ({ title: `SIGKILL, ${mode}`, mode }));

export async function play(rig, { mode, random, scaled }) {
  let server = mode === 'served' ? await rig.serve() : undefined;
  const bystanders = [await rig.resident(), ...(server ? [await rig.resident('--detach')] : [])];
  const killed = { runners: 0, servers: 0 };
  let lifeMs = 0;

  for (let round = 0; killed.runners + killed.servers < scaled(200 / MODES.length); round++) {
    if (round % 10 === 0) lifeMs = await timeLaunches(rig);
    const killAtRandom = async ({ child, ended }) => {
      await delay(lifeMs * 0.3 + random(lifeMs * 0.9));
      child.kill('SIGKILL');
      // The agent's processes hold the runner's output open, so this also waits for the guard to end them.
      return Promise.race([ended, delay(20_000, { status: 'its output still open', stderr: '' }, { ref: false })]);
    };
    const runners = Array.from({ length: AT_ONCE }, () => rig.launch(random(2) ? 'stay' : 'exit'));
    const isServerKilled = server && random(2) === 0;
    const [endings] = await Promise.all([
      Promise.all(runners.map(killAtRandom)),
      isServerKilled && killAtRandom(server),
    ]);

    for (const { status, stderr } of endings) rig.expect(ENDINGS.includes(status), `ended with ${status}: ${stderr}`);
    killed.runners += endings.filter(({ status }) => status === 'SIGKILL').length;
    if (!isServerKilled) continue;
    killed.servers++;
    server = await rig.serve();
  }

  // Before any other command, which might clear up what the guards had left.
  const alive = () => [...new Set(rig.processes().map(({ session }) => session))].sort().join();
  const spared = bystanders.map(({ session }) => session).sort();
  await until(() => alive() === spared.join(), 10_000).catch(() => rig.faults.push(`alive: ${alive()}, not ${spared}`));
  await rig.requireLaunch();
  const lost = rig.events().filter(({ details }) => details.state === 'lost').length;
  rig.expect(lost > 0, 'no kill fell within a lease');
  const victims = `${killed.runners} runners${server ? ` and ${killed.servers} supervisors` : ''}`;
  return `${victims} killed, ${lost} leases lost, ${sealsOf(rig).length} tears; bystanders ran on`;
}

/** How long a round takes on this machine just now, so that the kills spread over the whole of a launch. */
async function timeLaunches(rig) {
  const startedAt = performance.now();
  await Promise.all(Array.from({ length: AT_ONCE }, () => rig.requireLaunch()));
  return performance.now() - startedAt;
}
