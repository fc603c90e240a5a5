// Bundles the command into a few packs, each of which is read only when a module in it is needed. A pack is a script
// whose value, called with `require`, maps its chunks' names to CommonJS modules. bin/bernstein-supervisor.js loads them.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { chunkFunction } from './chunk.js';
import { buildLatePacks, LATE_IN_COMMAND } from './late-packages.js';
import { COMMON, ROOT } from './options.js';

/**
 * A pack holds what its modules import, unless an earlier pack does. A launch may load `sandbox` or `embedded` alone, so
 * what those two share makes the pack `shared`. What is left over makes the pack `rest`.
 */
const PACKS = {
  run: ['lib/cli/main.ts', 'lib/cli/launch/run.ts'],
  agent: ['lib/runner/run-session.ts'],
  sandbox: ['lib/sandbox/enter.ts', 'lib/runner/network.ts'],
  embedded: ['lib/policy/settings-file.ts', 'lib/server/embedded.ts'],
  background: ['lib/cli/launch/internal.ts'],
};

/** Only what a process loads as it starts may be left out: what `serve` logs and counts with. */
const EXTERNAL = ['winston', 'prom-client'];

/** The two native packages' own ways to their binaries would cost a twentieth of a launch. */
const STAND_INS = { koffi: 'koffi.js', 'node-gyp-build': 'sqlite-binary.js' };
export const NATIVE = {
  name: 'native',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^(koffi|node-gyp-build)$/ }, ({ path }) => ({
      path: join(ROOT, 'scripts/build/native', STAND_INS[path]),
    })),
};

/** As it loads, execa makes a pattern for messages that we never show, and a table that nothing reads. */
const LEAN_EXECA = {
  name: 'lean-execa',
  setup: ({ onLoad }) =>
    onLoad({ filter: /(execa\/lib\/arguments\/escape|human-signals\/build\/src\/main)\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8')
        .replace('= getSpecialCharRegExp();', '= /[^!-~]/gu;')
        .replace('=getSignalsByNumber();', '= /* @__PURE__ */ getSignalsByNumber();'),
    })),
};

export async function buildCommand() {
  const { outputFiles, metafile } = await build({
    ...COMMON,
    entryPoints: ['lib/cli/main.ts'],
    outdir: 'dist/command',
    splitting: true,
    external: EXTERNAL,
    plugins: [LATE_IN_COMMAND, NATIVE, LEAN_EXECA],
    mainFields: ['module', 'main'],
    // Only SQLite's package asks for its URL, to find a binary that its stand-in finds otherwise.
    define: { 'import.meta.url': '"file:///"', 'import.meta.dirname': '__dirname' },
    write: false,
    metafile: true,
  });
  const packOf = assignPacks(metafile.outputs);
  const chunks = await Promise.all(
    outputFiles.map(async ({ path, text }) => ({ name: basename(path), code: await chunkFunction(text, packOf) })),
  );

  mkdirSync(join(ROOT, 'dist/command'), { recursive: true });
  for (const pack of new Set(packOf.values())) {
    const members = chunks
      .filter(({ name }) => packOf.get(name) === pack)
      .map(({ name, code }) => `"${name}": ${code}`);
    writeFileSync(join(ROOT, `dist/command/${pack}.js`), `(() => ({\n${members.join(',\n')}\n}))\n`);
  }
  return [metafile, ...(await buildLatePacks(metafile.outputs))];
}

function assignPacks(outputs) {
  const users = new Map(Object.keys(outputs).map((path) => [path, new Set()]));
  const use = (path, pack) => {
    if (users.get(path).has(pack)) return;
    users.get(path).add(pack);
    for (const { path: imported, kind, external } of outputs[path].imports) {
      if (kind === 'import-statement' && !external) use(imported, pack);
    }
  };
  for (const [pack, modules] of Object.entries(PACKS)) {
    for (const module of modules) {
      const path = Object.keys(outputs).find((output) => outputs[output].entryPoint === module);
      if (path === undefined) throw new Error(`${module} starts no chunk, so it cannot be named in a pack`);
      use(path, pack);
    }
  }
  const nameOf = ([first = 'rest', second]) => (first === 'sandbox' && second === 'embedded' ? 'shared' : first);
  return new Map([...users].map(([path, packs]) => [basename(path), nameOf(packs)]));
}
