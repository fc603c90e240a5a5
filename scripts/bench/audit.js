import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { COMMAND, Project } from '../support/project.js';
import { writeLongChain } from './long-chain.js';

/** Not `resourceUsage()`, whose peak would include this process's own, from before the exec. */
const REPORT_PEAK = `const fs = require('node:fs');
process.on('exit', () => fs.writeSync(3, /VmHWM:\\s+(\\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1]));`;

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
