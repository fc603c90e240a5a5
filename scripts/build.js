// Builds dist/: the schema validators, the command's bundle with its V8 code cache, and the library.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import Ajv from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const common = {
  absWorkingDir: root,
  bundle: true,
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
  // yaml's build for Node prints every token that it reads, passwords too, when LOG_STREAM or LOG_TOKENS is set.
  alias: { yaml: './node_modules/yaml/browser/index.js' },
};

/** Native, or large and seldom needed: these stay out of the bundle, which every launch must read. */
const LOADED_ON_DEMAND = ['koffi', 'libsql', 'pg', 'undici', 'winston', 'prom-client', '@modelcontextprotocol/sdk'];

for (const folder of ['bundle', 'validators']) rmSync(join(root, 'dist', folder), { recursive: true, force: true });
await buildValidators();
await Promise.all([buildCommand(), buildLibrary()]);
writeCodeCache();

async function buildValidators() {
  const folder = join(root, 'config/schemas');
  const files = readdirSync(folder).filter((file) => file.endsWith('.schema.json'));
  const ajv = new Ajv({ allErrors: true, verbose: true, allowUnionTypes: true, code: { source: true, esm: true } });
  for (const file of files) ajv.addSchema(JSON.parse(readFileSync(join(folder, file), 'utf8')), file);
  for (const file of files) {
    await build({
      ...common,
      format: 'esm',
      stdin: { contents: standaloneCode(ajv, ajv.getSchema(file)), resolveDir: root },
      outfile: `dist/validators/${file.replace('.schema.json', '.js')}`,
    });
  }
}

function buildCommand() {
  return build({
    ...common,
    entryPoints: ['lib/cli/main.ts'],
    outfile: 'dist/bundle/cli.cjs',
    format: 'cjs',
    external: LOADED_ON_DEMAND,
    mainFields: ['module', 'main'],
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'bundleUrl' },
    banner: {
      js: "(function (require, __filename, __dirname) { 'use strict'; const bundleUrl = require('node:url').pathToFileURL(__filename).href;",
    },
    footer: { js: '})' },
  });
}

function buildLibrary() {
  const { dependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  return build({
    ...common,
    entryPoints: ['lib/index.ts'],
    outdir: 'dist/bundle',
    format: 'esm',
    splitting: true,
    external: Object.keys(dependencies).filter((name) => !(name in common.alias)),
  });
}

/** V8 caches only the functions that have run, so the cache is taken at the end of a real launch. */
function writeCodeCache() {
  const home = mkdtempSync(join(tmpdir(), 'bernstein-build-'));
  try {
    execFileSync(process.execPath, [join(root, 'scripts/write-code-cache.cjs'), 'run', '--', 'true'], {
      cwd: home,
      env: { HOME: home, PATH: process.env.PATH },
      stdio: ['ignore', 'ignore', 'inherit'],
    });
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
