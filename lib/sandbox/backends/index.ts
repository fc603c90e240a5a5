import type { LocalBackend } from '../types.ts';
import type { Backend } from './backend.ts';
import { bwrap } from './bwrap.ts';
import { container } from './container.ts';
import { srt } from './srt.ts';

export const BACKENDS: Record<LocalBackend, Backend> = {
  bwrap,
  srt,
  docker: container,
  podman: { ...container, egress: 'on demand' },
};

/** Not every tier is a backend: it may be `none`, or whatever a shim declares. */
export function backendOfTier(tier: string | undefined): Backend | undefined {
  return Object.entries(BACKENDS).find(([name]) => name === tier)?.[1];
}
