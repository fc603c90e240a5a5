import { basename } from 'node:path';
import type { Settings } from './types.ts';

/** The project's segment of a resource path: the name in the settings, else its root's, made a valid name. */
export function projectName(root: string, settings: Settings): string {
  return settings.project ?? validName(basename(root));
}

function validName(text: string): string {
  // Tried first, since the other patterns take milliseconds to compile.
  if (/^\w[\w.@-]{0,79}$/.test(text)) return text;
  const name = text
    .normalize('NFC')
    .replace(/[^\p{L}\p{M}\p{N}._@-]+/gu, '-')
    .replace(/^[^\p{L}\p{N}_]+/u, '')
    .slice(0, 80)
    .replace(/\p{Surrogate}$/u, '');
  return name || 'root';
}
