import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

/** One file of the chain. An archived segment keeps the name, and the offsets, that it had when live. */
export interface Segment {
  name: string;
  path: string;
  archived: boolean;
}

export const CHAIN_FOLDER = 'audit';

/** Every segment, in the order of the chain. */
export function allSegments(folder: string): Segment[] {
  return [...archivedSegments(folder), ...liveSegments(folder)];
}

export function liveSegments(folder: string): Segment[] {
  return filesEndingIn('.jsonl', folder).map((name) => ({ name, path: join(folder, name), archived: false }));
}

export function archivedSegments(folder: string): Segment[] {
  const archive = join(folder, 'archive');
  return filesEndingIn('.jsonl.gz', archive).map((file) => ({
    name: file.slice(0, -'.gz'.length),
    path: join(archive, file),
    archived: true,
  }));
}

function filesEndingIn(suffix: string, folder: string): string[] {
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return files.filter((file) => file.endsWith(suffix)).sort();
}
