#!/bin/sh
//bin/sh -c 'trap "exit 1" HUP; kill -HUP $$' && export BERNSTEIN_NOHUP=1; exec node -- "$0" "$@"
// The line above is the shell's. Node forgets that SIGHUP was ignored, and a shell cannot trap a signal that was.

// Loads the command from the packs that scripts/build/command.js makes, each with its V8 code cache.

// Unhandled, SIGUSR1 opens Node's debugger, and with it this process, to any agent that sends it.
process.on('SIGUSR1', () => {});
if (process.env.BERNSTEIN_NOHUP === '1') process.on('SIGHUP', () => {});

const { closeSync, openSync, readdirSync, readFileSync } = require('node:fs');
const { join } = require('node:path');
const { Script } = require('node:vm');

const folder = join(__dirname, '../dist/command');
/** The files not yet read, each with its path or, once it is held open, its descriptor. */
const unread = new Map(readdirSync(folder).map((name) => [name, `${folder}/${name}`]));
const packs = new Map();
const modules = new Map();

/** `#PACK/CHUNK` names a chunk. Anything else is Node's own, or an installed package. */
function load(specifier) {
  if (!modules.has(specifier)) modules.set(specifier, specifier[0] === '#' ? runChunk(specifier) : require(specifier));
  return modules.get(specifier);
}

/** Stands for what `get` gives, and calls it only when that is used. */
load.onUse = (get) => new Proxy(get, { get: (_, key) => get()[key], apply: (_, __, args) => get()(...args) });

function runChunk(specifier) {
  const [, pack, chunk] = /^#(\w+)\/(.*)/.exec(specifier);
  const loaded = { exports: {} };
  chunksOf(pack)[chunk](loaded, load, folder);
  return loaded.exports;
}

/** V8 ignores a cache that another version of it made. */
function chunksOf(pack) {
  if (!packs.has(pack)) {
    // A cache holds its script's name, which must not be a path on the machine that built it.
    const filename = `bernstein-supervisor/dist/command/${pack}.js`;
    const cachedData = unread.has(`${pack}.js.cache`) ? take(`${pack}.js.cache`) : undefined;
    const script = new Script(take(`${pack}.js`).toString(), { filename, cachedData });
    packs.set(pack, { script, chunks: script.runInThisContext()(load) });
  }
  return packs.get(pack).chunks;
}

function take(name) {
  const file = unread.get(name);
  const content = readFileSync(file);
  unread.delete(name);
  if (typeof file === 'number') closeSync(file);
  return content;
}

// Held open, they stay this version's when an upgrade replaces or removes them. That waits for one turn, in which `run`
// lists the descriptors that its caller gave it.
setImmediate(() => {
  for (const [name, path] of unread) unread.set(name, openSync(path));
});

module.exports = { packs, folder };
load('#run/main.js');
