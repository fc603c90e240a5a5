import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { openSupervisor } from 'bernstein-supervisor';
import { COMMAND } from '../support/project.js';
import { median, sampleProject } from './tools.js';

const SETTLE_MS = 3000;
const BATCH = 500;

export async function* measure() {
  const [project, unserved] = [sampleProject(), sampleProject()];
  const supervisor = await project.serve();
  const node = project.spawn([process.execPath, '-e', 'setInterval(() => {}, 1000)']);
  const [runner, embedded] = [project, unserved].map((one) =>
    one.spawn([...COMMAND, 'run', '--role', 'backend', '--', 'sh', '-c', 'echo; cat']),
  );
  await Promise.all([runner, embedded].map(({ stdout }) => once(stdout, 'data')));
  await delay(SETTLE_MS);

  const againstNode = { unit: 'MB', baseline: resident(node), against: 'idle Node' };
  yield { work: 'Memory of an idle `serve`', value: resident(supervisor), ...againstNode, atMost: 2 };
  yield { work: 'Memory of a runner', value: resident(runner), ...againstNode, atMost: 1.4 };
  yield { work: 'Memory of a runner with its embedded supervisor', value: resident(embedded), ...againstNode };

  const samples = await sampleWhileLaunching(project, supervisor, 10_000);
  const [early, late] = [median(samples.slice(4, 9)), median(samples.slice(-5))];
  yield {
    work: 'Memory of `serve` at 8,000 to 10,000 launches',
    value: late,
    unit: 'MB',
    baseline: early,
    against: 'at 2,500 to 4,500',
    atMost: 1.1,
  };
}

async function sampleWhileLaunching(project, server, count) {
  const client = await openSupervisor({ workdir: project.root, env: project.env });
  const lane = async () => {
    for (let index = 0; index < BATCH / 4; index++)
      await client.run(['true'], { role: 'backend', cwd: project.root, stdio: 'ignore' });
  };
  const samples = [];
  while (samples.length * BATCH < count) {
    await Promise.all([lane(), lane(), lane(), lane()]);
    samples.push(resident(server));
  }
  await client.close();
  return samples;
}

function resident({ pid }) {
  return (Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) * 1024) / 1e6;
}
