// Bundles the command into a few packs, each of which is read only when a module in it is needed. A pack is a script
// whose value maps its chunks' names to CommonJS modules. bin/bernstein-supervisor.js loads them.
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { chunkFunction } from './chunk.js';
import { COMMON, ROOT } from './options.js';

/** A pack holds what its modules import, unless an earlier pack does. What is left over makes the pack `rest`. */
const PACKS = {
  run: ['lib/cli/main.ts', 'lib/cli/commands/run.ts', 'lib/runner/run-session.ts'],
  sandbox: ['lib/sandbox/enter.ts'],
  embedded: ['lib/policy/settings-file.ts', 'lib/server/embedded.ts', 'lib/store/sqlite.ts'],
  background: ['lib/cli/commands/internal.ts', 'lib/launcher/detached-runner.ts', 'lib/launcher/sweep.ts'],
};

/** Native binaries, and large packages that no launch needs. */
const EXTERNAL = ['@koromix/*', '@libsql/*', 'pg', 'undici', 'winston', 'prom-client', '@modelcontextprotocol/sdk'];

/** The loaders by which koffi and libsql find their binaries would together cost a third of Node's own start-up. */
const STAND_INS = {
  koffi: './scripts/build/stand-ins/koffi.cjs',
  '@neon-rs/load': './scripts/build/stand-ins/libsql-target.cjs',
  'detect-libc': './scripts/build/stand-ins/libc-family.cjs',
};

export async function buildCommand() {
  const { outputFiles, metafile } = await build({
    ...COMMON,
    entryPoints: ['lib/cli/main.ts'],
    outdir: 'dist/command',
    splitting: true,
    external: EXTERNAL,
    alias: { ...COMMON.alias, ...STAND_INS },
    mainFields: ['module', 'main'],
    define: { 'import.meta.url': 'packUrl' },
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
    writeFileSync(join(ROOT, `dist/command/${pack}.js`), `({\n${members.join(',\n')}\n})\n`);
  }
  return metafile;
}

function assignPacks(outputs) {
  const packOf = new Map();
  const claim = (path, pack) => {
    if (packOf.has(basename(path))) return;
    packOf.set(basename(path), pack);
    for (const { path: imported, kind, external } of outputs[path].imports) {
      if (kind === 'import-statement' && !external) claim(imported, pack);
    }
  };
  for (const [pack, modules] of Object.entries(PACKS)) {
    for (const module of modules) {
      const path = Object.keys(outputs).find((output) => outputs[output].entryPoint === module);
      if (path === undefined) throw new Error(`${module} starts no chunk, so it cannot be named in a pack`);
      claim(path, pack);
    }
  }
  for (const path of Object.keys(outputs)) claim(path, 'rest');
  return packOf;
}
