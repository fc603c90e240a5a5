// Builds dist/: the schema validators, the command with its V8 code caches, and the library.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { saveCodeCaches } from './build/code-cache.js';
import { buildCommand } from './build/command.js';
import { licenceNotices } from './build/licences.js';
import { COMMON, DEPENDENCIES, ROOT } from './build/options.js';
import { buildValidators } from './build/validators.js';

for (const folder of ['bundle', 'command', 'validators'])
  rmSync(join(ROOT, 'dist', folder), { recursive: true, force: true });
const validators = await buildValidators();
const bundles = await Promise.all([buildCommand(), buildLibrary()]);
writeFileSync(join(ROOT, 'dist/THIRD-PARTY-NOTICES.txt'), licenceNotices(ROOT, [...validators, ...bundles]));
await saveCodeCaches();

async function buildLibrary() {
  const { metafile } = await build({
    ...COMMON,
    entryPoints: ['lib/index.ts'],
    outdir: 'dist/bundle',
    splitting: true,
    metafile: true,
    external: DEPENDENCIES,
  });
  return metafile;
}
