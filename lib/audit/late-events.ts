// Events that have happened, and that the chain could not take at the time. They wait in the state directory.
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseObject } from '../common/json.ts';
import { createIfAbsent, removeIfPresent } from '../system/files.ts';
import { makeStateDirectory, type Places } from './places.ts';
import type { AuditEvent } from './types.ts';

const FILES_AT_ONCE = 500;

let kept = 0;

/** The chain dates an event when it is written, so each says when it happened. */
export function keepForLater(places: Places, events: readonly AuditEvent[], happenedAt: Date): void {
  const occurred_at = happenedAt.toISOString();
  const dated = events.map((event) => ({ ...event, details: { ...event.details, occurred_at } }));
  const name = `${happenedAt.getTime()}-${process.pid}-${String(kept++).padStart(9, '0')}.json`;
  makeStateDirectory(places);
  mkdirSync(folderOf(places), { recursive: true, mode: 0o700 });
  createIfAbsent(join(folderOf(places), name), JSON.stringify({ events: dated }), { mode: 0o600, flush: true });
}

export function hasLateEvents(places: Places): boolean {
  return filesOf(places).length > 0;
}

/** The oldest of them, for the holder of the chain's lock, which calls `forget` once they are on disk. */
export function lateEvents(places: Places): { events: AuditEvent[]; forget(): void } {
  const files = filesOf(places).slice(0, FILES_AT_ONCE);
  const events = files.flatMap((file) => parseObject(readFileSync(file, 'utf8'))?.events ?? []);
  return { events: events as unknown as AuditEvent[], forget: () => files.forEach(removeIfPresent) };
}

function filesOf(places: Places): string[] {
  const folder = folderOf(places);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.json')) : [];
  return names.sort().map((name) => join(folder, name));
}

function folderOf({ stateDir }: Places): string {
  return join(stateDir, 'late-events');
}
