// Runs the command with this script's arguments, then saves what V8 compiled for it.
const { writeFileSync } = require('node:fs');

const { script, cache } = require('../bin/bernstein-supervisor.js');

process.prependListener('exit', () => writeFileSync(cache, script.createCachedData()));
