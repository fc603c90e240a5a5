import type { HeadStore } from '../audit/types.ts';
import type { Location } from '../policy/location.ts';
import { Supervisor } from './supervisor.ts';

/** Lends the stored head of the project's audit chain to a command that works on the chain's files itself. */
export async function withHeadStore<Result>(
  location: Location,
  work: (heads: HeadStore) => Promise<Result>,
): Promise<Result> {
  const supervisor = await Supervisor.open(location);
  try {
    return await work(supervisor.store.heads(location.recordsDir));
  } finally {
    await supervisor.close();
  }
}
