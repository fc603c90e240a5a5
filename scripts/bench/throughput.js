import { openSupervisor } from 'bernstein-supervisor';
import { execa } from 'execa';
import { inTurns, sampleProject } from './tools.js';

const LAUNCHES = 192;

export async function* measure() {
  const project = sampleProject();
  const supervisor = await openSupervisor({ workdir: project.root, env: project.env });
  const supervised = () => supervisor.run(['true'], { role: 'backend', cwd: project.root, stdio: 'ignore' });
  const bare = () => execa('true', { ...project.spawnOptions, extendEnv: false, stdio: 'ignore' });
  try {
    for (const atOnce of [1, 16]) {
      const rates = await inTurns(
        { supervised: () => rateOf(supervised, atOnce), bare: () => rateOf(bare, atOnce) },
        7,
        2,
      );
      const work = `Launches through the library, ${atOnce} at a time`;
      yield { work, value: rates.supervised, unit: 'a second', baseline: rates.bare, against: 'execa', atLeast: 0.5 };
    }
  } finally {
    await supervisor.close();
  }
}

async function rateOf(launch, atOnce) {
  const startedAt = performance.now();
  const lane = async () => {
    for (let count = 0; count < LAUNCHES / atOnce; count++) {
      if ((await launch()).exitCode !== 0) throw new Error('a launch failed');
    }
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
  return (LAUNCHES * 1000) / (performance.now() - startedAt);
}
