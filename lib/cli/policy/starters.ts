import { lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Item } from '../../common/consent.ts';
import { POLICY_FILES, type PolicyKind } from '../../policy/candidates.ts';
import type { Location } from '../../policy/location.ts';
import { refuseMisnamed } from '../../policy/misnamed.ts';
import { ADAPTERS } from '../../rules/adapters/catalogue.ts';
import { isHarmlessOption } from '../../rules/credentials/toolchains.ts';
import { PUSH_KEYS } from '../../rules/credentials/variables.ts';
import { packagePath } from '../../system/package.ts';
import { findAgent } from '../launch/wrappers.ts';

const COMMON_AGENTS = ['claude', 'codex', 'gemini'];

export type Starters = {
  /** The agents on PATH. */
  agents: string[];
  /** The names of the agents' usual keys that are set. */
  keys: string[];
  files: { kind: PolicyKind; path: string; written: boolean; starter: string }[];
  /** What the written files open. Nothing of a file that was kept is among it. */
  items: Item[];
};

/** Writes the starter policies that a project lacks, for the agents and the names found in the environment. */
export function writeStarters({ root, env }: Location, backend: 'auto' | 'none', hosts: readonly string[]): Starters {
  const installed = ADAPTERS.filter(({ programs }) => programs.some((program) => findAgent(program, env)));
  const adapters = installed.length > 0 ? installed : ADAPTERS.filter(({ id }) => COMMON_AGENTS.includes(id));
  const found = [...new Set(ADAPTERS.flatMap(({ usualKeys }) => usualKeys))].filter((name) => env[name]);
  const keys = [...new Set([...adapters.flatMap(({ usualKeys }) => usualKeys), ...found, ...PUSH_KEYS])];
  const passthrough = Object.keys(env)
    .filter((name) => env[name] && isHarmlessOption(name, env[name]))
    .sort();
  const values = {
    adapters: adapters.map(({ id }) => id),
    keys,
    researcherKeys: keys.filter((name) => !PUSH_KEYS.some((key) => name.endsWith(key))),
    backend: [backend],
    passthrough,
    hosts: backend === 'auto' ? hosts.map((host) => JSON.stringify(host)) : [],
  };

  const files = (['project', 'credentials', 'profile'] as const).map((kind) => {
    const { name: file, read } = POLICY_FILES[kind];
    const filled = fillIn(readFileSync(packagePath(`config/starters/${basename(file)}`), 'utf8'), values);
    // Even an empty block would demand a sandbox that enforces it.
    const starter = filled.replace('egress:\n  allow:\n\n', '# egress:\n#   allow: [packages.example.com]\n\n');
    // Any file that is read stays in force: a starter earlier in the chain would replace it in effect.
    const existing = read.map((name) => join(root, name)).find((path) => lstatSync(path, { throwIfNoEntry: false }));
    // A starter beside a misnamed policy would take its place.
    if (!existing) refuseMisnamed(root, kind);
    return { kind, path: existing ?? join(root, file), written: !existing, starter };
  });
  for (const { path, starter } of files.filter(({ written }) => written)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, starter, { flag: 'wx' });
  }
  const opened = [
    ...passthrough.map((value): Item => ({ kind: 'variable', value })),
    ...(backend === 'auto' ? hosts : []).map((value): Item => ({ kind: 'host', value })),
  ];
  const wroteProfile = files.some(({ kind, written }) => kind === 'profile' && written);
  return { agents: installed.map(({ id }) => id), keys: found, files, items: wroteProfile ? opened : [] };
}

/** A line that ends in `$name` stands for one line for each item of that list. */
function fillIn(template: string, lists: Readonly<Record<string, readonly string[]>>): string {
  return template.replace(/^(.* )\$(\w+)\n/gm, (_, start, name) =>
    (lists[name] ?? []).map((item) => `${start}${item}\n`).join(''),
  );
}
