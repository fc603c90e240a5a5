import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { COMMAND, Project } from '../support/project.js';
import { writeLongChain } from './long-chain.js';

const REPORT_PEAK = `process.on('exit', () => require('node:fs').writeSync(3, String(process.resourceUsage().maxRSS)));`;

export async function* measure() {
  const project = new Project({ files: { 'report-peak.cjs': REPORT_PEAK } });
  writeLongChain(project, 1_000_000);
  const [node, bin] = COMMAND;
  for (const args of [
    ['audit', 'verify'],
    ['audit', 'query', '--json', '--limit', '1000000'],
  ]) {
    const startedAt = performance.now();
    const options = { ...project.spawnOptions, stdio: ['ignore', 'ignore', 'inherit', 'pipe'] };
    const { status, output } = spawnSync(node, ['-r', join(project.root, 'report-peak.cjs'), bin, ...args], options);
    if (status !== 0) throw new Error(`${args.join(' ')} exited with ${status}`);
    const work = `Peak memory of \`audit ${args[1]}\` on a million events (${Math.round((performance.now() - startedAt) / 1000)} s)`;
    yield { work, value: (Number(output[3]) * 1024) / 1e6, unit: 'MB', baseline: 150, against: 'the limit', atMost: 1 };
  }
}
