// Measures each figure beside its baseline: npm run bench [-- NAME...]. It exits with 1 if a target is missed.
import { cpus } from 'node:os';
import { closeProjects } from '../support/project.js';

const BENCHMARKS = ['start-up', 'throughput', 'acl', 'history', 'broker', 'memory', 'audit'];

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !BENCHMARKS.includes(name));
if (unknown) throw new Error(`there is no benchmark \`${unknown}\`; choose from ${BENCHMARKS.join(', ')}`);

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}\n`);
console.log('| Work | Measured | Baseline | Ratio | Target | Met |\n|---|---|---|---|---|---|');
for (const name of asked.length > 0 ? asked : BENCHMARKS) {
  try {
    const { measure } = await import(`./${name}.js`);
    for await (const figure of measure()) report(figure);
  } finally {
    await closeProjects();
  }
}

function report({ work, value, unit, baseline, against, atMost, atLeast }) {
  const ratio = value / baseline;
  const round = (number) => Number(number.toPrecision(3)).toLocaleString('en', { maximumFractionDigits: 4 });
  const target = atMost ? `≤ ${atMost}` : atLeast ? `≥ ${atLeast}` : '';
  const isMet = ratio <= (atMost ?? Infinity) && ratio >= (atLeast ?? -Infinity);
  const cells = [
    work,
    `${round(value)} ${unit}`,
    `${round(baseline)} ${unit}, ${against}`,
    round(ratio),
    target,
    target && (isMet ? 'yes' : '**no**'),
  ];
  console.log(`| ${cells.join(' | ')} |`);
  if (!isMet) process.exitCode = 1;
}
