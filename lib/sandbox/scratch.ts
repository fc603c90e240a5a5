import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Under `/tmp` whatever TMPDIR says, because that is the one place which no sandbox can see. */
const PREFIX = '/tmp/bernstein-sandbox-';

/** The files that one sandbox is built from. */
export type Scratch = ReturnType<typeof scratchAt>;

export const PREVIEW_SCRATCH = scratchAt(`${PREFIX}XXXXXX`);

export function makeScratch(): Scratch {
  const scratch = scratchAt(mkdtempSync(PREFIX));
  writeFileSync(scratch.emptyFile, '');
  mkdirSync(scratch.emptyDirectory);
  return scratch;
}

function scratchAt(path: string) {
  return {
    path,
    emptyFile: join(path, 'empty-file'),
    emptyDirectory: join(path, 'empty-directory'),
    seccompFilter: join(path, 'seccomp.bpf'),
  };
}
