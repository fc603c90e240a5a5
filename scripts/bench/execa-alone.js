// The least that a launcher on execa could do: one minified bundle, with a V8 code cache, that starts `true`.
import { buildSync } from 'esbuild';
import { ROOT } from '../support/project.js';

const LAUNCHER = `import { execa } from 'execa';
execa('true', { stdio: 'inherit', extendEnv: false, buffer: false, cleanup: false, reject: false });`;

/** Its first run saves the cache. */
const LOADER = `const { existsSync, readFileSync, writeFileSync } = require('node:fs');
const cache = __filename + '.cache';
const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
const script = new (require('node:vm').Script)(readFileSync(__dirname + '/bundle.js', 'utf8'), { cachedData });
script.runInThisContext()(require);
if (!cachedData) process.on('exit', () => writeFileSync(cache, script.createCachedData()));`;

/** Writes it beside the project, and returns its path. */
export function execaAlone(project) {
  const { outputFiles } = buildSync({
    stdin: { contents: LAUNCHER, resolveDir: ROOT },
    bundle: true,
    minify: true,
    platform: 'node',
    write: false,
  });
  project.write('../bundle.js', `(function (require) {${outputFiles[0].text}})`);
  project.write('../loader.cjs', LOADER);
  return `${project.base}/loader.cjs`;
}
