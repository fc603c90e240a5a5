import { closeSync, mkdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf } from '../common/errors.ts';
import { createIfAbsent, readIfPresent } from '../system/files.ts';
import { inspectProcess, signalProcess } from '../system/processes.ts';
import { removeContainer } from './backends/container.ts';
import { BACKENDS } from './backends/index.ts';
import { watchChanges } from './changes.ts';
import { type Fillers, holdFillers, removeFillers } from './git/fillers.ts';
import { watchNeighbours } from './git/neighbours.ts';
import { trackUpstreams } from './git/settings.ts';
import { codexArguments } from './home/codex.ts';
import { furnish } from './home/furnish.ts';
import { holdStore } from './home/homes.ts';
import { type Relay, relayLogin } from './home/login.ts';
import { Keeper } from './keeper.ts';
import { type Layout, layOut } from './layout.ts';
import { type Exposure, type MountTable, sortedMounts } from './mount-table.ts';
import { connectorFor, replaceResolver } from './network/connect.ts';
import { entryAt } from './paths.ts';
import { makeScratch, previewScratch, type Scratch, scratchAt } from './scratch.ts';
import type { SandboxCleanup, SandboxEntry, SandboxedCommand, SandboxPlan } from './types.ts';
import { watchPaths } from './watch.ts';

/** What is left to do when a sandbox has ended. It is kept in the scratch directory, for a guard to find. */
type Chores = { fillers: Fillers; relays: readonly Relay[] };

export type SandboxPreview = { argv: readonly string[]; mounts: { path: string; exposure: Exposure; why: string }[] };

/** Prepares the host, and gives the command that runs the child inside. `announce` first hears how to undo that. */
export function enterSandbox(
  plan: SandboxPlan,
  command: SandboxedCommand,
  announce?: (cleanup: SandboxCleanup) => void,
): SandboxEntry {
  const scratch = makeScratch(command.hostEnv, (path) => announce?.({ scratch: path }));
  const undo: (() => void)[] = [];
  const release = () => {
    for (const step of undo.splice(0)) step();
  };
  try {
    const { layout, wrapped, cwd } = build(plan, command, scratch);
    const { table, fillers, relays, git } = layout;
    const { argv, backendEnv, container, late, held, findInit } = wrapped;
    const connect = held && connectorFor(held, table, command.hostEnv);
    writeFileSync(scratch.chores, JSON.stringify({ fillers, relays } satisfies Chores));
    prepare(plan, layout, wrapped.furnished ?? table, (fd) => undo.push(() => closeSync(fd)));
    for (const [name, text] of Object.entries(command.files ?? {})) writeFileSync(join(scratch.shown, name), text);
    wrapped.prepare?.();

    const keeper = new Keeper(table, layout.logins, cwd);
    const relay = () => relays.flatMap((one) => [relayLogin(one) ?? one.host, one.inside]);
    const upstreams = git ? [trackUpstreams(git.repository, git.settings, scratch)] : [];
    const neighbours = git ? [watchNeighbours(table, git.repository, keeper.coverSoon)] : [];
    for (const look of [keeper.look, relay, ...upstreams, ...neighbours]) undo.push(watchPaths(look, keeper.stop));
    const changes = watchChanges(layout.baseline, cwd);

    const cleanup = { scratch: scratch.path, container };
    const attend = (started: number) => {
      const child = inspectProcess(started);
      const kill = () => {
        if (container) void removeContainer(container);
        else if (!wrapped.killInit?.() && child) signalProcess(child, 'SIGKILL');
      };
      keeper.attend({ findInit: () => findInit(started), kill }, late);
    };
    const leave = async () => {
      keeper.close();
      release();
      return [...keeper.notes, ...(await leaveSandbox(cleanup)), ...told(changes)];
    };
    return { argv, backendEnv, cleanup, findAgent: BACKENDS[plan.backend].findAgent, attend, connect, leave };
  } catch (error) {
    release();
    tidy(scratch);
    throw error;
  }
}

/** What `enterSandbox` would give, and what the agent would find where. Nothing is changed. */
export function previewSandbox(plan: SandboxPlan, command: SandboxedCommand): SandboxPreview {
  const { layout, wrapped } = build(plan, command, previewScratch(command.hostEnv));
  const mounts = sortedMounts(layout.table).map(([path, { exposure, why }]) => ({ path, exposure, why }));
  return { argv: wrapped.argv, mounts };
}

/** Undoes the preparation. It can be called again, and from another process. */
export async function leaveSandbox({ scratch, container }: SandboxCleanup): Promise<string[]> {
  // What it is built from stays too, since removing that would unprotect it.
  if (container && !(await removeContainer(container)))
    return [`the container \`${container.name}\` could not be removed`];
  tidy(scratchAt(scratch));
  return [];
}

function build(plan: SandboxPlan, command: SandboxedCommand, scratch: Scratch) {
  const argv = plan.agent.id === 'codex' ? codexArguments(command.argv) : command.argv;
  const real = { ...command, argv, cwd: realpathSync.native(command.cwd) };
  const backend = BACKENDS[plan.backend];
  const layout = layOut(plan, real, backend.showsMachine, scratch);
  if (plan.isIsolated && !backend.takesProxy) replaceResolver(layout.table, backend.showsMachine);
  return { layout, wrapped: backend.wrap(layout.table, plan, real), cwd: real.cwd };
}

function prepare(
  plan: SandboxPlan,
  { table, store, seeds, claims, fillers }: Layout,
  furnished: MountTable,
  hold: (fd: number) => void,
): void {
  for (const path of table.directories) mkdirSync(path, { recursive: true, mode: 0o700 });
  for (const [path, text] of claims) createIfAbsent(path, text, { mode: 0o600 });
  if (fillers.needed.length > 0) hold(holdFillers(fillers));
  writeScratch(table);
  hold(holdStore(store, plan.projectRoot));
  furnish(furnished, store, seeds);
}

/** Every directory is made before any link, so that an index which an agent has written leads no write elsewhere. */
function writeScratch({ files }: MountTable): void {
  for (const parent of new Set([...files.keys()].map((path) => dirname(path)))) mkdirSync(parent, { recursive: true });
  for (const [path, { content, kind }] of files) {
    if (kind !== 'link') writeFileSync(path, content, { mode: kind ? 0o755 : 0o644, flag: 'wx' });
    else if (entryAt(path) === undefined) symlinkSync(content, path);
  }
}

function tidy(scratch: Scratch): void {
  const chores = readIfPresent(scratch.chores);
  if (chores) {
    const { fillers, relays }: Chores = JSON.parse(chores);
    removeFillers(fillers);
    for (const relay of relays) relayLogin(relay);
  }
  if (entryAt(scratch.temporary)?.uid === process.getuid?.())
    rmSync(scratch.temporary, { recursive: true, force: true });
  rmSync(scratch.path, { recursive: true, force: true });
}

/** The agent has ended, and its exit code is not to be lost to a directory that it has closed. */
function told(changes: () => string[]): string[] {
  try {
    return changes();
  } catch (error) {
    return [`what the agent changed could not be listed: ${messageOf(error)}`];
  }
}
