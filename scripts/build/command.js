// Bundles the command into a few packs, each of which is read only when a module in it is needed. A pack is a script
// whose value maps its chunks' names to CommonJS modules. bin/bernstein-supervisor.js loads them.
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build, transform } from 'esbuild';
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

export async function buildCommand() {
  const { outputFiles, metafile } = await build({
    ...COMMON,
    entryPoints: ['lib/cli/main.ts'],
    outdir: 'dist/command',
    splitting: true,
    external: EXTERNAL,
    alias: { ...COMMON.alias, '@neon-rs/load': './scripts/build/libsql-target.js' },
    mainFields: ['module', 'main'],
    define: { 'import.meta.url': 'packUrl' },
    write: false,
    metafile: true,
  });
  const packOf = assignPacks(metafile.outputs);
  const chunks = await Promise.all(outputFiles.map(({ path, text }) => chunkOf(basename(path), text, packOf)));

  mkdirSync(join(ROOT, 'dist/command'), { recursive: true });
  for (const pack of new Set(packOf.values())) {
    const members = chunks.filter(({ name }) => packOf.get(name) === pack).map(({ member }) => member);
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

async function chunkOf(name, text, packOf) {
  const linked = text.replace(/"\.\/([\w-]+\.js)"/g, (whole, chunk) =>
    packOf.has(chunk) ? `"#${packOf.get(chunk)}/${chunk}"` : whole,
  );
  const { code } = await transform(linked, {
    format: 'cjs',
    target: COMMON.target,
    supported: { 'dynamic-import': false },
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    legalComments: 'none',
  });
  // esbuild would copy a built-in module, property by property, for each file that imports its default.
  const lean = code.replace(/__toESM\(\s*(require\(\s*"node:[\w/]+"\))(,\s*1)?\)/g, '({__proto__:$1,default:$1})');
  // The parentheses would make V8 compile every chunk at once, so there are none around the function.
  return { name, member: `"${name}": function (module, require, packUrl, __dirname) {"use strict";${lean}}` };
}
