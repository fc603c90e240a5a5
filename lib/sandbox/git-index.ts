import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { entryAt, ifReachable, isWithin } from './paths.ts';

export type WorkTree = { root: string; gitDir: string };

/**
 * Those of `paths` that git's index lists with their present content. The name alone would not do, since an agent can
 * add any name. An entry ends with the content's hash, the name's length and the name; one in any other form is missed.
 */
export function unchangedFiles({ root, gitDir }: WorkTree, paths: readonly string[]): string[] {
  const candidates = paths.filter((path) => isWithin(path, root));
  const index = candidates.length > 0 ? contentOf(join(gitDir, 'index')) : undefined;
  if (index === undefined) return [];
  return candidates.filter((path) => {
    const name = Buffer.from(relative(root, path));
    const ending = Buffer.concat([Buffer.of(name.length >> 8, name.length), name, Buffer.of(0)]);
    const content = index.includes(ending) ? contentOf(path) : undefined;
    // An empty file looks the same hidden, and may be filled later.
    if (!content?.length) return false;
    // Loading this takes time that few launches need to spend.
    const { createHash } = process.getBuiltinModule('node:crypto');
    return ['sha1', 'sha256'].some((algorithm) => {
      const id = createHash(algorithm).update(`blob ${content.length}\0`).update(content).digest();
      return index.includes(Buffer.concat([id, ending]));
    });
  });
}

/** Reading a named pipe would wait. */
function contentOf(path: string): Buffer | undefined {
  return entryAt(path)?.isFile() ? ifReachable(() => readFileSync(path)) : undefined;
}
