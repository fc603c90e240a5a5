import type { Command } from 'commander';
import { showItem } from '../../common/consent.ts';
import type { Environment } from '../../common/environment.ts';
import { messageOf } from '../../common/errors.ts';
import { printable } from '../../common/text.ts';
import type { Location } from '../../policy/location.ts';
import { projectFrom } from '../../policy/project-file.ts';
import { readDocument } from '../../policy/read-file.ts';
import { adapterNamed } from '../../rules/adapters/catalogue.ts';
import { type Probed, probeBackend } from '../../sandbox/backends/probe.ts';
import { backendNamed } from '../../sandbox/choose.ts';
import type { LocalBackend } from '../../sandbox/types.ts';
import { findProgram } from '../../system/find-program.ts';
import { callOnce } from '../connection.ts';
import { isWrapper } from '../launch/wrappers.ts';
import { locateProject, type ProjectOptions, projectCommand } from '../options.ts';
import { print, printDiagnostic, printJson } from '../terminal/output.ts';
import { droppedLines, droppedUnder } from './dropped.ts';
import { askRegistries } from './registries.ts';
import { readStanding } from './standing.ts';
import { type Starters, writeStarters } from './starters.ts';

type Report = Starters & { sandbox: Probed; dropped: string[]; next: string };

export function register(program: Command): void {
  projectCommand(
    program,
    'init',
    'Write a profile and starter policies for what is found; never overwrite',
    'init',
  ).action(async (options: ProjectOptions) => {
    const location = locateProject(options);
    const report = await initialise(location, options);
    if (options.json) printJson(report);
    else printReport(report, location.env);
  });
}

async function initialise(location: Location, options: ProjectOptions): Promise<Report> {
  const { env } = location;
  const [sandbox, hosts] = await Promise.all([
    probeBackend(backendNamed('auto') as LocalBackend, location),
    askRegistries(location.root, env),
  ]);
  const starters = writeStarters(location, sandbox.fault ? 'none' : 'auto', hosts);
  const { items } = starters;
  if (items.length > 0) await callOnce(options, 'grantTrust', { items });
  const policy = await readStanding(location).catch((error) => {
    printDiagnostic('warning', `launches are refused until \`validate\` passes: ${messageOf(error)}`);
  });
  return { ...starters, sandbox, dropped: policy ? droppedUnder(policy, env) : [], next: nextCommand(starters, env) };
}

function nextCommand({ agents }: Starters, env: Environment): string {
  const programs = (agents.length > 0 ? agents : ['claude']).flatMap((id) => adapterNamed(id).programs);
  const unwrapped = programs.filter((name) => !isWrapper(findProgram(name, env.PATH) ?? ''));
  return unwrapped.length > 0 ? `bernstein-supervisor wrap ${unwrapped.join(' ')}` : (programs[0] ?? '');
}

function printReport({ agents, keys, files, items, sandbox, dropped, next }: Report, env: Environment): void {
  print(`Agents found: ${agents.join(', ') || 'none'}`, `Keys found: ${keys.join(', ') || 'none'}`);
  print(`Sandbox: ${sandbox.backend} ${sandbox.fault ? 'does not work here' : 'works'}`);
  for (const { path, written } of files) print(`${written ? 'Wrote' : 'Kept'} ${printable(path)}`);
  for (const item of items) print(`Consented to ${showItem(item)}`);
  if (sandbox.fault) {
    const { message, hint } = sandbox.fault;
    printDiagnostic('warning', `agents cannot be confined yet: ${message}; ${hint}`);
    printDiagnostic('note', "once `doctor` finds that it works, set the profile's `sandbox.backend` to `auto`");
  }
  for (const line of droppedLines(dropped, env)) printDiagnostic('note', line);
  for (const { kind, path, starter } of files) {
    if (kind !== 'project' || projectFrom(readDocument(path)).admission) continue;
    print('', `${printable(path)} has no admission block. To start one, add this:`, '', starter.trimEnd());
  }
  print('', 'After editing a policy, check it with `bernstein-supervisor validate`. Next, run:', '', `  ${next}`);
}
