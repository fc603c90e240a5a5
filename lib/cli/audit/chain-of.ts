import type { ChainOptions } from '../../audit/chain.ts';
import type { Location } from '../../policy/location.ts';
import { withHeadStore } from '../../supervisor/head-store.ts';

/** The store is opened only for the moment of each use, so one that cannot be opened does not hide the chain. */
export function chainOf(location: Location): ChainOptions {
  return {
    recordsDir: location.recordsDir,
    keyPath: location.auditKeyPath,
    heads: {
      read: () => withHeadStore(location, (heads) => heads.read()),
      write: (head) => withHeadStore(location, (heads) => heads.write(head)),
    },
  };
}
