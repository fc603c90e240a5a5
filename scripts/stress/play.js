// Plays each case of one scenario on a rig of its own, checks the invariants, and prints a row of the table.
import { setTimeout as delay } from 'node:timers/promises';
import { brokenInvariants } from './invariants.js';
import { seeded } from './random.js';
import { Rig } from './rig.js';

const TIME_LIMIT_MS = 15 * 60_000;

const [name, seed, scale] = process.argv.slice(2);
const { cases, play } = await import(`./scenarios/${name}.js`);
const scaled = (count) => Math.ceil(count * Number(scale));

let rig;
process.once('SIGINT', () => rig.close().finally(() => process.exit(130)));

for (const { title, ...options } of cases) {
  const startedAt = performance.now();
  rig = new Rig();
  let summary = 'did not finish';
  try {
    summary = await Promise.race([
      play(rig, { ...options, random: seeded(`${seed} ${title}`), scaled }),
      delay(TIME_LIMIT_MS, undefined, { ref: false }).then(() => Promise.reject(new Error('out of time'))),
    ]);
    if (!options.isSabotaged) rig.faults.push(...(await brokenInvariants(rig)));
  } catch (error) {
    rig.faults.push(error.stack);
  }
  const { faults } = rig;
  const seconds = Math.round((performance.now() - startedAt) / 1000);
  console.log(`| ${title} | ${summary} | ${faults.length > 0 ? `**${faults.length}**` : 'none'} | ${seconds} |`);
  for (const fault of faults.slice(0, 10)) console.error(`  ${fault}`);
  if (faults.length > 0) process.exitCode = 1;
  await rig.close();
}
// A case that failed may have left timers or connections behind.
process.exit();
