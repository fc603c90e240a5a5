// What every command that reads the chain needs.
import { isatty } from 'node:tty';
import type { ChainOptions } from '../../audit/chain.ts';
import type { HeadStore } from '../../audit/head.ts';
import type { Progress } from '../../audit/verify.ts';
import { messageOf } from '../../common/errors.ts';
import type { Location } from '../../policy/location.ts';
import { projectName, readSettings } from '../../policy/settings-file.ts';
import { prepareStateDirectory } from '../../store/state-directory.ts';
import { openExistingStore, openStore } from '../../store/store.ts';
import { printDiagnostic, write } from '../terminal/output.ts';

/** A shorter verification is over before anyone could read a line. */
const EVENTS_PER_UPDATE = 2000;

const CLEAR_LINE = '\r\x1b[K';

/** The store is opened only for the moment of each use, so one that cannot be opened does not hide the chain. */
export function chainOf(location: Location): ChainOptions {
  const { root, stateDir, recordsDir } = location;
  const using = async <Result>(open: typeof openExistingStore, work: (heads: HeadStore) => Promise<Result>) => {
    const settings = readSettings(location);
    const store = await open({ stateDir, project: projectName(root, settings), url: settings.store });
    return store && work(store.heads(recordsDir)).finally(() => store.close());
  };
  const heads: HeadStore = {
    read: () => using(openExistingStore, (stored) => stored.read()),
    async write(head) {
      prepareStateDirectory(stateDir);
      await using(openStore, (stored) => stored.write(head));
    },
  };
  return { ...location, keyPath: location.auditKeyPath, heads };
}

/** Records that cannot be restored, as in a read-only checkout, can still be read as they stand. */
export async function restoreOrWarn(restore: () => void | Promise<void>): Promise<void> {
  try {
    await restore();
  } catch (error) {
    printDiagnostic('warning', `the records were not compared with the state directory's copy: ${messageOf(error)}`);
  }
}

/** Shows how far a verification has got, on one line of a terminal, and leaves nothing behind. */
export async function withProgress<T>(verify: (onProgress?: Progress) => Promise<T>): Promise<T> {
  if (!isatty(2) || process.env.TERM === 'dumb') return verify();
  let shown = 0;
  try {
    return await verify((events, fraction) => {
      if (events - shown < EVENTS_PER_UPDATE) return;
      shown = events;
      write(2, `${CLEAR_LINE}verifying: ${Math.floor(fraction * 100)}%, ${events} events`);
    });
  } finally {
    if (shown > 0) write(2, CLEAR_LINE);
  }
}
