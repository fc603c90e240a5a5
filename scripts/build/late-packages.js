// Large packages that most launches never need. A process may first need one when an upgrade has removed its files.
import { build } from 'esbuild';
import { COMMON, ROOT } from './options.js';

const LATE = /^(pg|graphql|undici|@pydantic\/genai-prices|@modelcontextprotocol\/sdk\/.*)$/;

/** The packs that hold them. Those of `parse` and `glob` are imported as usual, and load when they are first used. */
const PACKS = { late: LATE, parse: /^(yaml|#validators\/.*)$/, glob: /^micromatch$/ };

/** Takes them out of the command's build. There, the MCP SDK would keep all of zod in what an embedded launch loads. */
export const LATE_IN_COMMAND = {
  name: 'late-packages',
  setup({ onResolve }) {
    for (const [pack, filter] of Object.entries(PACKS))
      onResolve({ filter }, ({ path }) => ({ path: `#${pack}/${path}`, external: true }));
  },
};

/** Has the library take them from the same pack, which it reads as it is imported and compiles when it needs one. */
export const LATE_IN_LIBRARY = {
  name: 'late-packages',
  setup({ initialOptions, onResolve, onLoad }) {
    initialOptions.inject = ['scripts/build/late-in-library.js'];
    onResolve({ filter: LATE }, ({ path }) => ({ path, namespace: 'late' }));
    onLoad({ filter: /./, namespace: 'late' }, ({ path }) => ({ contents: `module.exports = loadLate('${path}');` }));
  },
};

/** Makes each pack, with a chunk for each of its packages that the command's `outputs` import. */
export function buildLatePacks(outputs) {
  const imported = new Set(Object.values(outputs).flatMap(({ imports }) => imports.map(({ path }) => path)));
  return Promise.all(Object.keys(PACKS).map((pack) => buildPack(pack, [...imported])));
}

async function buildPack(pack, imported) {
  const chunks = imported
    .filter((path) => path.startsWith(`#${pack}/`))
    .map((path) => path.slice(`#${pack}/`.length))
    .map((specifier) => `'${specifier}': (loaded) => { loaded.exports = require('${specifier}'); }`);
  const { metafile } = await build({
    ...COMMON,
    stdin: { contents: `module.exports = { ${chunks.join(', ')} };`, resolveDir: ROOT },
    outfile: `dist/command/${pack}.js`,
    format: 'cjs',
    minify: true,
    keepNames: pack === 'late',
    lineLimit: 200,
    legalComments: 'none',
    banner: { js: '(function (require) { const module = {};' },
    footer: { js: 'return module.exports; })' },
    metafile: true,
  });
  return metafile;
}
