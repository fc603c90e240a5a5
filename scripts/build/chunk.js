// Turns one of esbuild's ES module chunks into a function, since V8's code cache is open only to scripts.
import { transform } from 'esbuild';
import { COMMON } from './options.js';

/**
 * esbuild's own conversion keeps every export live behind a getter, and a launch would compile hundreds of those.
 * No export is assigned to after its chunk has run, so plain values do. A form that is missed here is a syntax error.
 */
const REWRITES = [
  [
    /^import (\* as )?(\w+) from ("#(parse|glob)\/.+");$/gm,
    (_, isWhole, name, source, pack) =>
      `var ${name} = require.onUse(() => require(${source})${isWhole || pack === 'glob' ? '' : '.default'});`,
  ],
  [/^import (".+");$/gm, (_, source) => `require(${source});`],
  [/^import (?:\* as )?(\w+) from (".+");$/gm, (_, name, source) => `var ${name} = require(${source});`],
  [
    /^import (\{[^}]*\}) from (".+");$/gm,
    (_, names, source) => `var ${names.replaceAll(' as ', ': ')} = require(${source});`,
  ],
  [/\bimport\((".+?")\)/g, (_, source) => `Promise.resolve(${source}).then(require)`],
  [/^export (\{[^}]*\});$/m, (_, names) => `module.exports = ${names.replace(/(\S+) as (\w+)/g, '$2: $1')};`],
];

/** `packOf` maps each chunk's name to its pack's. */
export async function chunkFunction(text, packOf) {
  if (text.includes('__esm(')) throw new Error('an ES module is loaded by `require`, so its exports are assigned late');
  const linked = text.replace(/"\.\/([\w-]+\.js)"/g, (whole, chunk) =>
    packOf.has(chunk) ? `"#${packOf.get(chunk)}/${chunk}"` : whole,
  );
  const body = REWRITES.reduce((code, [pattern, rewrite]) => code.replace(pattern, rewrite), linked);
  const { code } = await transform(`function chunk(module, require, __dirname) {"use strict";${body}}`, {
    target: COMMON.target,
    minify: true,
    lineLimit: 200,
    legalComments: 'none',
  });
  return code;
}
