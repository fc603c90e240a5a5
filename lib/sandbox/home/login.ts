// A login that is saved by renaming cannot be a mount, and its directory holds too much to be shared. So each save is
// passed on at once, either way: refresh tokens rotate, and the side that missed one would be signed out.
import { parseObject } from '../../common/json.ts';
import { removeIfPresent, replaceFile } from '../../system/files.ts';
import { entryIfReachable, readPlain } from '../paths.ts';

/** Three files: the host's, the agent's, and what both last held. */
export type Relay = { host: string; inside: string; agreed: string };

export function relayLogin({ host, inside, agreed }: Relay): void {
  const [theirs, ours, last] = [host, inside, agreed].map((path) => readPlain(path)?.toString());
  if (entryIfReachable(inside)?.isDirectory()) return;
  // Signing out on the host ends the login, whatever the agent has saved.
  if (theirs === undefined) for (const path of [inside, agreed]) removeIfPresent(path);
  else if (theirs !== last) {
    if (parseObject(theirs)) for (const path of [inside, agreed]) replaceFile(path, theirs);
  } else if (ours !== undefined && ours !== last && parseObject(ours)) {
    for (const path of [host, agreed]) replaceFile(path, ours);
  }
}
