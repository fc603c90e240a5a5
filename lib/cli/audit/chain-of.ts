import type { ChainOptions } from '../../audit/chain.ts';
import type { HeadStore } from '../../audit/types.ts';
import type { Location } from '../../policy/location.ts';
import { projectName, readSettings } from '../../policy/settings-file.ts';
import { prepareStateDirectory } from '../../store/state-directory.ts';
import { openExistingStore, openStore } from '../../store/store.ts';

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
