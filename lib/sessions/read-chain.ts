// A supervisor's own audit chain, as the API gives it.
import { type ChainOptions, restoreChain } from '../audit/chain.ts';
import { type Query, queryChain } from '../audit/query.ts';
import { type Verification, verifyChain } from '../audit/verify.ts';
import { parseSince } from '../common/duration.ts';
import type { JsonObject } from '../common/json.ts';
import type { Using } from './supervisor.ts';

export async function newestEvents(
  supervisor: Using<'location' | 'store'>,
  { since, ...filters }: Omit<Query, 'since'> & { since?: string },
): Promise<JsonObject[]> {
  const query = { ...filters, since: since === undefined ? undefined : parseSince(since, Date.now()) };
  // A chain that cannot be restored is read as it stands, and verifying it shows what it lacks.
  await Promise.allSettled([restoreChain(chainOf(supervisor))]);
  const events: JsonObject[] = [];
  for await (const matches of queryChain(supervisor.location.recordsDir, query))
    events.push(...matches.map(({ record }) => record));
  return events;
}

/** It reads the whole chain, so it gives up when its caller has gone. */
export function verifyOwnChain(supervisor: Using<'location' | 'store'>, signal: AbortSignal): Promise<Verification> {
  return verifyChain(chainOf(supervisor), () => signal.throwIfAborted());
}

function chainOf({ location, store }: Using<'location' | 'store'>): ChainOptions {
  return { ...location, keyPath: location.auditKeyPath, heads: store.heads(location.recordsDir) };
}
