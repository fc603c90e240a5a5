import { isAbsolute } from 'node:path';
import type { Environment } from '../common/environment.ts';
import type { SecretSource } from './types.ts';

/** What a sandbox must hide: each secret's file, and all of systemd's credentials, listed or not. */
export function secretPaths(sources: Iterable<SecretSource>, env: Environment): string[] {
  const files = [...sources].flatMap((source) => (source.kind === 'file' ? [source.path] : []));
  return [...new Set([...files, env.CREDENTIALS_DIRECTORY ?? ''])].filter((path) => isAbsolute(path));
}
