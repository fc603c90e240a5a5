// Where a project stands: its files, read together with what the store remembers of them. Nothing here writes.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { itemsWithout } from '../common/consent.ts';
import { isTruthy } from '../common/environment.ts';
import { PolicyError } from '../common/errors.ts';
import { projectResource } from '../rules/acl/resource.ts';
import { realPaths } from '../sandbox/paths.ts';
import { openExistingStore, type Store } from '../store/store.ts';
import type { Accepted } from '../store/trust.ts';
import { sha256 } from '../system/sha256.ts';
import { decodeRules, digestOf } from './accepted.ts';
import { rebased } from './acl-file.ts';
import { combine, type OtherRules, type Standing } from './in-force.ts';
import type { PolicyLoader } from './loader.ts';
import { identityOf, type Location, stateDirOf } from './location.ts';
import { projectName } from './settings-file.ts';
import { turnedEmpty } from './tracked-file.ts';
import type { Policy, Rules } from './types.ts';

/** A project that has never had a launch has no store. */
export type Project = { location: Location; policy: PolicyLoader; store: Store | undefined };

/** Every policy in force over a launch from `workdir`. `files` is the project's own, as just read. */
export async function standingOf(project: Project, files: Policy, workdir?: string): Promise<Standing> {
  const { location, store } = project;
  // Read after the files: an agent that had written them was counted before it started.
  const accepted = await store?.trust.accepted();
  requireWhole(location, files, accepted);
  const held = await heldRules(store, accepted, files.rules);
  // Consent was given to a directory, and not to whatever takes its path.
  const items = accepted?.root_identity === identityOf(location.root) ? await store?.trust.items() : [];
  const granted = items?.filter(({ granted_at }) => granted_at !== null) ?? [];
  const standsApart = (directory: string) => granted.some(({ kind, value }) => kind === 'alone' && value === directory);

  const enclosing: OtherRules[] = [];
  for (const rules of files.above.filter(({ directory }) => !standsApart(directory))) {
    enclosing.push(...(await enclosingRules(location, files, rules)));
  }
  const local = await project.policy.rulesFor(workdir ?? location.root, files);
  for (const path of local.empty) if (await store?.trust.hadContent(path)) throw turnedEmpty(path);
  const others: OtherRules[] = [
    ...(held ? [{ ...held, reason: 'accepted', isWhole: true } as const] : []),
    ...enclosing,
    ...local.rules,
  ];
  // Trust in a project is trust in its people, and does not cover what a sandboxed agent may have written.
  const isTrusted =
    !others.some(({ isWhole }) => isWhole) &&
    (isTruthy(location.env.BERNSTEIN_TRUST_PROJECT) || realPaths(files.settings.trusted).includes(location.root));
  return {
    ...combine(files, others),
    unconsented: (items) => (isTrusted ? [] : itemsWithout(items, granted)),
    enclosedBy: [...new Set(enclosing.map(({ directory }) => directory))],
    held,
    localPaths: local.rules.flatMap(({ sources }) => sources.map(({ path }) => path)),
  };
}

/** Whether a sandboxed agent may have written the files since they were last found as accepted. */
export function isExposed(accepted: Accepted | undefined): boolean {
  return accepted !== undefined && accepted.sandboxed > accepted.cleared;
}

/** The files that had content when the policy was last accepted, and are no longer read. */
export function lostPaths(files: Policy, accepted: Accepted | undefined): string[] {
  return accepted?.paths.filter((path) => !pathsOf(files).includes(path)) ?? [];
}

export function pathsOf({ sources, above }: Policy): string[] {
  return [...sources, ...above.flatMap((rules) => rules.sources)].map(({ path }) => path);
}

/** It says that the settings have had content. They are the user's and may name the store, so no store can keep that. */
export function settingsMark({ stateDir, settingsPath }: Pick<Location, 'stateDir' | 'settingsPath'>): string {
  return join(stateDir, '../../roots', `settings-${sha256(settingsPath).slice(0, 16)}`);
}

/** It says that a sandboxed agent has run in the project, so that those inside it need not open its store to ask. */
export function sandboxMark(stateDir: string): string {
  return join(stateDir, 'sandboxed');
}

function requireWhole({ root, stateDir, settingsPath }: Location, files: Policy, accepted: Accepted | undefined): void {
  if (files.empty.includes(settingsPath) && existsSync(settingsMark({ stateDir, settingsPath })))
    throw turnedEmpty(settingsPath);
  const lost = lostPaths(files, accepted).filter((path) => path !== settingsPath);
  const emptied = lost.find((path) => files.empty.includes(path));
  if (emptied) throw turnedEmpty(emptied);

  const missing = lost.find((path) => path.startsWith(`${root}/`) && !existsSync(path));
  if (missing === undefined || accepted === undefined || accepted.root_identity === identityOf(root)) return;
  throw new PolicyError("the project's root has been replaced by another directory, which lacks this policy file", {
    at: missing,
    hint: 'put the file back or, if this project is meant to have none, run `bernstein-supervisor reload`',
  });
}

async function heldRules(store: Store | undefined, accepted: Accepted | undefined, now: Rules) {
  const isHeld = store !== undefined && isExposed(accepted) && accepted?.digest !== digestOf(now);
  return isHeld ? decodeRules(await store.trust.rules()) : undefined;
}

/** An agent that was sandboxed there could have made this project, and emptied that one's files to go with it. */
async function enclosingRules({ env }: Location, { settings, project }: Policy, now: Rules): Promise<OtherRules[]> {
  const { directory } = now;
  const stateDir = stateDirOf(directory, env);
  const store =
    existsSync(sandboxMark(stateDir)) &&
    (await openExistingStore({ stateDir, project: projectName(directory, settings), url: settings.store }));
  const present = now.sources.length > 0 ? [{ ...now, reason: 'enclosing' } as const] : [];
  if (!store) return present;
  try {
    const accepted = await store.trust.accepted();
    if (!accepted?.sandboxed) return present;
    const last = isExposed(accepted) ? [decodeRules(await store.trust.rules())] : [];
    const kept = last.map((rules) => ({ ...rules, acl: rules.acl && rebased(rules.acl, projectResource(project)) }));
    return [...kept, now].map((rules) => ({ ...rules, reason: 'enclosing', isWhole: true }));
  } finally {
    await store.close();
  }
}
