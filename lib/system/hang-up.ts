// Node resets an ignored SIGHUP, both in itself and in each child. The command's first lines look before Node starts.

import { resolve } from 'node:path';
import type { Environment } from '../common/environment.ts';
import { isExecutableFile } from './find-program.ts';

let isIgnored = false;

/** Takes the finding out of the environment, since it is true of this process alone. */
export function learnOfNohup(): void {
  isIgnored = process.env.BERNSTEIN_NOHUP === '1';
  delete process.env.BERNSTEIN_NOHUP;
}

/** Whether the command was started with SIGHUP ignored, as by `nohup`. */
export function isHangUpIgnored(): boolean {
  return isIgnored;
}

/** The command that hands the ignore on. One that cannot be run stays as it is, so that it fails as it always does. */
export function inheritingNohup(argv: readonly string[], { PATH }: Environment, cwd = '.'): readonly string[] {
  if (!isIgnored) return argv;
  const [program = ''] = argv;
  const directories = program.includes('/') ? [''] : (PATH ?? '/usr/bin:/bin').split(':');
  const canRun = directories.some((directory) => isExecutableFile(resolve(cwd, directory, program)));
  return canRun ? ['/bin/sh', '-c', 'trap "" HUP; exec "$@"', 'sh', ...argv] : argv;
}
