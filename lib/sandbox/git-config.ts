// Reads git's configuration without starting git, which every launch would pay for.
import { readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Environment } from '../common/environment.ts';
import { homeDirectory, xdgDirectory } from '../system/home.ts';
import { ifReachable, realFiles } from './paths.ts';

/** A key is `section.name` in lower case, without any subsection. */
export type GitConfig = { files: string[]; entries: { key: string; value: string }[] };

/** `[section "subsection"]`, `name = value`, or both, up to any comment. */
const LINE =
  /^\s*(?:\[([\w.-]+)(?:\s+"(?:[^"\\]|\\.)*")?\])?\s*(?:([\w-]+)\s*=\s*((?:"(?:[^"\\]|\\.)*"|\\.|[^"\\#;])*))?/;

/** The files that apply to every repository of this user. */
export function sharedConfigFiles(env: Environment): string[] {
  return [
    ...[
      '/etc/gitconfig',
      join(homeDirectory(env), '.gitconfig'),
      join(xdgDirectory(env, 'XDG_CONFIG_HOME'), 'git/config'),
    ],
    ...[env.GIT_CONFIG_SYSTEM, env.GIT_CONFIG_GLOBAL].flatMap((path) => (path ? resolve(path) : [])),
  ];
}

/** These files and all that they include, present or not. Conditions are ignored, since an agent can make one true. */
export function readGitConfig(first: readonly string[], env: Environment): GitConfig {
  const files = new Set(first);
  const entries: GitConfig['entries'] = [];
  // The loop reaches what is added on the way, and each file once.
  for (const file of files) {
    for (const entry of entriesOf(file)) {
      entries.push(entry);
      if (/^include(if)?\.path$/.test(entry.key)) files.add(configuredPath(entry.value, dirname(file), env));
    }
  }
  return { files: [...files], entries };
}

export function configuredPath(value: string, base: string, env: Environment): string {
  return value.startsWith('~/') ? join(homeDirectory(env), value.slice(2)) : resolve(base, value);
}

function entriesOf(file: string): GitConfig['entries'] {
  const [text = ''] = realFiles([file]).map((path) => ifReachable(() => readFileSync(path, 'utf8')));
  let section = '';
  return text
    .replace(/^([^#;\n]*)\\\r?\n/gm, '$1')
    .split('\n')
    .flatMap((line) => {
      const [, header, name, written = ''] = LINE.exec(line) ?? [];
      section = header ?? section;
      const value = written.trimEnd().replace(/\\(.)|"/g, '$1');
      return value === '' ? [] : [{ key: `${section}.${name}`.toLowerCase(), value }];
    });
}
