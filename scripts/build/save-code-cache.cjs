// Runs the command with this script's arguments, then saves what V8 has compiled of each pack that it loaded.
const { writeFileSync } = require('node:fs');

const { packs } = require('../../bin/bernstein-supervisor.js');

process.prependListener('exit', () => {
  for (const { script, cache } of packs.values()) writeFileSync(cache, script.createCachedData());
});
