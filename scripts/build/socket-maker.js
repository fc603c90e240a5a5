// Every confined launch waits for this program, so it is one small file.
import { build } from 'esbuild';
import { NATIVE } from './command.js';
import { COMMON } from './options.js';

export async function buildSocketMaker() {
  await build({
    ...COMMON,
    entryPoints: ['lib/sandbox/network/socket-maker.ts'],
    outfile: 'dist/command/socket-maker.cjs',
    format: 'cjs',
    minify: true,
    plugins: [NATIVE],
    define: { 'import.meta.dirname': '__dirname' },
  });
}
