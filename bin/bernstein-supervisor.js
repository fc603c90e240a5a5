#!/usr/bin/env node
// Unhandled, SIGUSR1 opens Node's debugger, and with it this process, to any agent that sends it.
process.on('SIGUSR1', () => {});

const { existsSync, readFileSync } = require('node:fs');
const { dirname, join } = require('node:path');
const { Script } = require('node:vm');

// The bundle is one function expression. V8 ignores a code cache that another version of it made.
const bundle = join(__dirname, '../dist/bundle/cli.cjs');
const cache = `${bundle}.cache`;
const script = new Script(readFileSync(bundle, 'utf8'), {
  filename: bundle,
  cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
});
module.exports = { script, cache };
script.runInThisContext()(require, bundle, dirname(bundle));
