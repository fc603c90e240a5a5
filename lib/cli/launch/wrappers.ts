// The executables that `wrap` writes.
import { lstatSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Environment } from '../../common/environment.ts';
import { shellQuote } from '../../common/text.ts';
import { replaceFile, startOfFile } from '../../system/files.ts';
import { isExecutableFile, searchedDirectories } from '../../system/find-program.ts';
import { packagePath } from '../../system/package.ts';

/** A wrapper knows the others by these lines too, so they never change. */
const MARK = '#!/bin/sh\n# Written by `bernstein-supervisor wrap`.\n';

/** Replaces the file in one step, since a shell may be reading the old one. */
export function writeWrapper(directory: string, agent: string, role: string, env: Environment): void {
  const program = findAgent(agent, env);
  const values: Record<string, string> = {
    agent,
    role,
    agentDirectory: program ? dirname(program) : '',
    supervisor: packagePath('bin/bernstein-supervisor.js'),
    node: process.execPath,
  };
  const template = readFileSync(packagePath('config/starters/wrapper.sh'), 'utf8');
  const script = template.replace(/@(\w+)@/g, (_, name) => shellQuote(values[name] ?? ''));
  mkdirSync(directory, { recursive: true });
  replaceFile(join(directory, agent), script, { mode: 0o755 });
}

/** The first program of that name on PATH that is no wrapper. */
export function findAgent(name: string, env: Environment): string | undefined {
  return searchedDirectories(env.PATH)
    .map((directory) => join(directory, name))
    .find((path) => isExecutableFile(path) && !isWrapper(path));
}

export function isOccupied(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined && !isWrapper(path);
}

export function isWrapper(path: string): boolean {
  return isExecutableFile(path) && startOfFile(path).startsWith(MARK);
}
