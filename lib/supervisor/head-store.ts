import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { HeadStore } from '../audit/types.ts';
import type { Location } from '../policy/location.ts';
import { readSettings } from '../policy/settings-file.ts';
import { Supervisor } from './supervisor.ts';

/**
 * The stored head of the project's audit chain, for a command that works on the chain's files itself. The store is
 * opened only for the moment of each use, so one that cannot be opened does not hide the chain.
 */
export function headStoreOf(location: Location): HeadStore {
  return {
    read: async () => (hasStore(location) ? opened(location, (heads) => heads.read()) : undefined),
    write: (head) => opened(location, (heads) => heads.write(head)),
  };
}

/** Opening a store creates it, which a reader must not. A shared one keeps each head under its host's id. */
function hasStore(location: Location): boolean {
  const mark = join(location.stateDir, readSettings(location).store === undefined ? 'state.db' : 'host.id');
  // Unlike `existsSync`, this throws for a directory that cannot be searched, whose head is unreadable and not absent.
  return statSync(mark, { throwIfNoEntry: false }) !== undefined;
}

async function opened<Result>(location: Location, work: (heads: HeadStore) => Promise<Result>): Promise<Result> {
  const supervisor = await Supervisor.open(location);
  try {
    return await work(supervisor.store.heads(location.recordsDir));
  } finally {
    await supervisor.close();
  }
}
