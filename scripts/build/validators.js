import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';
import { build } from 'esbuild';
import { COMMON, ROOT } from './options.js';

/** Compiles each schema to a module, so that no launch loads ajv or compiles a schema. */
export async function buildValidators() {
  const folder = join(ROOT, 'config/schemas');
  const files = readdirSync(folder).filter((file) => file.endsWith('.schema.json'));
  const ajv = new Ajv({ allErrors: true, verbose: true, allowUnionTypes: true, code: { source: true, esm: true } });
  for (const file of files) ajv.addSchema(JSON.parse(readFileSync(join(folder, file), 'utf8')), file);
  const results = files.map((file) =>
    build({
      ...COMMON,
      metafile: true,
      stdin: { contents: standaloneCode(ajv, ajv.getSchema(file)), resolveDir: ROOT },
      outfile: `dist/validators/${file.replace('.schema.json', '.js')}`,
    }),
  );
  return (await Promise.all(results)).map(({ metafile }) => metafile);
}
