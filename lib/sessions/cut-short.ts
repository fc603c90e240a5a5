// A launch tells the chain of its lease before it tells the store. Between the two it holds a lock on a file, so that
// if it is killed there, the next supervisor can tell the chain that the lease is over.
import { closeSync, existsSync, fstatSync, mkdirSync, openSync, readdirSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { makeStateDirectory, type Places } from '../audit/places.ts';
import { openIfPresent, removeIfPresent } from '../system/files.ts';
import { tryLock } from '../system/flock.ts';
import { leaseEndedEvent } from './events.ts';
import type { Using } from './supervisor.ts';

/** A file system's clock may be this far behind the one that dates events. */
const CLOCK_SLACK_MS = 60_000;

export async function whileRecording(location: Places, id: string, work: () => Promise<void>): Promise<void> {
  makeStateDirectory(location);
  mkdirSync(folderOf(location.stateDir), { recursive: true, mode: 0o700 });
  const path = join(folderOf(location.stateDir), id);
  const fd = openSync(path, 'wx', 0o600);
  try {
    // Nobody probes the lock of an empty file, so it is free.
    tryLock(fd);
    writeSync(fd, '\n');
    await work();
  } finally {
    removeIfPresent(path);
    closeSync(fd);
  }
}

export async function endCutShortLaunches(supervisor: Using<'location' | 'store' | 'auditAfterwards'>): Promise<void> {
  const folder = folderOf(supervisor.location.stateDir);
  for (const id of existsSync(folder) ? readdirSync(folder) : []) {
    const fd = openIfPresent(join(folder, id));
    if (fd === undefined) continue;
    try {
      if (fstatSync(fd).size === 0 || !tryLock(fd) || fstatSync(fd).nlink === 0) continue;
      await endIfGranted(supervisor, id, fstatSync(fd).mtimeMs - CLOCK_SLACK_MS);
      removeIfPresent(join(folder, id));
    } finally {
      closeSync(fd);
    }
  }
}

async function endIfGranted(supervisor: Using<'location' | 'store' | 'auditAfterwards'>, id: string, since: number) {
  const { location, store } = supervisor;
  // With an account, it ends as any session does.
  if (await store.sessions.account(id)) return;
  const { queryChain } = await import('../audit/query.ts');
  const told = new Set<unknown>();
  for await (const matches of queryChain(location.recordsDir, { resourceId: id, since, limit: 10 })) {
    for (const { record } of matches) told.add(record.event_type);
  }
  if (!told.has('lease_granted') || told.has('lease_ended')) return;
  const { task_id = null, reason } = (await store.sessions.get(id)) ?? {};
  await supervisor.auditAfterwards(leaseEndedEvent({ id, task_id, reason: reason ?? 'lost' }));
}

function folderOf(stateDir: string): string {
  return join(stateDir, 'recording');
}
