import { rmSync } from 'node:fs';
import { basename, delimiter, join, resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { UsageError } from '../../common/errors.ts';
import { checkName } from '../../common/names.ts';
import { didYouMean, printable, shellQuote } from '../../common/text.ts';
import { ADAPTERS } from '../../rules/adapters/catalogue.ts';
import { isIn, RUNS_NO_AGENT, WRAPPERS } from '../../rules/adapters/wrappers.ts';
import { LOCAL_BACKENDS } from '../../sandbox/types.ts';
import { findProgram } from '../../system/find-program.ts';
import { xdgDirectory } from '../../system/home.ts';
import { commandGroup } from '../options.ts';
import { print, printDiagnostic } from '../terminal/output.ts';
import { findAgent, isOccupied, isWrapper, writeWrapper } from './wrappers.ts';

type Options = { role?: string; dir?: string; remove?: boolean };

export function register(program: Command): void {
  const description = 'Write an executable of each name that launches that agent through `run`';
  commandGroup(program, 'wrap <agent...>', description, 'wrap claude codex')
    .option('--role <role>', 'the role to launch, unless BERNSTEIN_ROLE names another (default: default)')
    .option('--dir <dir>', 'where to write them (default: $XDG_DATA_HOME/bernstein/bin)')
    .addOption(new Option('--remove', 'delete them instead').conflicts('role'))
    .action((agents: string[], { role = 'default', dir, remove }: Options) => {
      const directory = resolve(dir ?? join(xdgDirectory(process.env, 'XDG_DATA_HOME'), 'bernstein/bin'));
      if (directory.includes(delimiter)) throw new UsageError('a directory with `:` in its path cannot be on PATH');
      for (const agent of agents) requireFree(directory, agent);
      if (remove) unwrap(directory, agents);
      else wrap(directory, agents, checkName('role', role));
    });
}

function wrap(directory: string, agents: readonly string[], role: string): void {
  const { env } = process;
  const known = ADAPTERS.flatMap(({ programs }) => programs);
  for (const agent of agents) {
    writeWrapper(directory, agent, role, env);
    print(`Wrote ${printable(join(directory, agent))}`);
    if (findAgent(agent, env)) continue;
    const guess = known.includes(agent) ? undefined : didYouMean(agent, known);
    printDiagnostic('warning', `\`${agent}\` is not on PATH; ${guess ?? 'its wrapper works once it is'}`);
  }
  const isFirst = agents.every((agent) => findProgram(agent, env.PATH) === join(directory, agent));
  const quoted = printable(shellQuote(directory));
  print(
    '',
    isFirst ? 'This shell has the line already:' : "Run this line, and put it last in your shell's start-up file:",
    basename(env.SHELL ?? '') === 'fish' ? `set -gx PATH ${quoted} $PATH` : `export PATH=${quoted}:"$PATH"`,
  );
}

function unwrap(directory: string, agents: readonly string[]): void {
  for (const path of agents.map((agent) => join(directory, agent))) {
    print(`${isWrapper(path) ? 'Removed' : 'There is no'} ${printable(path)}`);
    rmSync(path, { force: true });
  }
}

function requireFree(directory: string, agent: string): void {
  if (!/^\w[\w.+-]{0,99}$/.test(agent)) {
    throw new UsageError(`\`${agent}\` is not the name of a command`, {
      hint: 'give the name alone, such as `claude`',
    });
  }
  // A launch runs some of these itself, and would never end.
  if (WRAPPERS.has(agent) || isIn(`${RUNS_NO_AGENT} ${LOCAL_BACKENDS.join(' ')}`, agent)) {
    throw new UsageError(`\`${agent}\` is not an agent`, { hint: `use \`bernstein-supervisor run -- ${agent} …\`` });
  }
  const path = join(directory, agent);
  if (isOccupied(path)) {
    throw new UsageError(`\`${path}\` was not written by \`wrap\`, and is left as it is`, {
      hint: 'move it away, or choose another --dir',
    });
  }
}
