import { basename } from 'node:path';
import type { Settings } from './types.ts';

/** The project's segment of a resource path: the name in the settings, else its root's, made a valid name. */
export function projectName(root: string, settings: Settings): string {
  const name = basename(root)
    .normalize('NFC')
    .replace(/[^\p{L}\p{M}\p{N}._@-]+/gu, '-')
    .replace(/^[^\p{L}\p{N}_]+/u, '')
    .slice(0, 80)
    .replace(/\p{Surrogate}$/u, '');
  return settings.project ?? (name || 'root');
}
