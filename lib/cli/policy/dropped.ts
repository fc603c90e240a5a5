// What `init` and `doctor` say about the variables that no agent gets.

import { type Environment, variablesOf } from '../../common/environment.ts';
import { printable } from '../../common/text.ts';
import type { Standing } from '../../policy/in-force.ts';
import { openedFor } from '../../policy/profile/resolve.ts';
import { ADAPTERS } from '../../rules/adapters/catalogue.ts';
import { isOrdinary, passingAlso } from '../../rules/credentials/filter.ts';
import { isStorageKey } from '../../rules/credentials/scrub.ts';
import { isSupervisorVariable } from '../../rules/credentials/variables.ts';

/** What a shell, a terminal or a desktop keeps for itself, and no agent misses. */
const BOOKKEEPING =
  /^(_.*|(OLD)?PWD|SHLVL|PS\d|PROMPT\w*|HIST\w+|HOSTNAME|MAIL|LS_?COLORS|LESS\w*|WINDOWID|INVOCATION_ID|JOURNAL_STREAM|MOTD_SHOWN|(XDG|SSH|DBUS|GNOME|GTK|QT|KDE|VTE|DESKTOP|SESSION|SYSTEMD|XPC|TERM|ITERM|KITTY|VSCODE|BASH_FUNC|BERNSTEIN)_.+)$/s;

/** The names of the caller's variables that no agent gets, though no policy calls them credentials. Sorted. */
export function droppedUnder(policy: Standing, env: Environment): string[] {
  const { operator, project } = openedFor(policy, 'default').passthrough;
  const scopes = passingAlso(policy.scopes, [...operator, ...project]);
  // These go to their own agent, once admission has judged them.
  const judged = ADAPTERS.flatMap(({ model, otherModels, endpoint, otherEndpoints = [], cloudModes = {} }) => [
    ...[model?.variable, endpoint?.variable, ...(otherModels?.variables ?? []), ...otherEndpoints],
    ...Object.entries(cloudModes).flatMap(([name, mode]) => [name, mode?.urlVariable, mode?.place]),
  ]);
  const isAccountedFor = (name: string) =>
    BOOKKEEPING.test(name) || judged.includes(name) || isStorageKey(name) || isSupervisorVariable(name);
  return Object.keys(variablesOf(env))
    .filter((name) => !isAccountedFor(name) && scopes.every(({ policy }) => !policy.knownKeys.includes(name)))
    .filter((name) => !isOrdinary(scopes, name))
    .sort();
}

export function droppedLines(names: readonly string[], env: Environment): string[] {
  const remedy = 'if they need one, list it under `passthrough`, or grant it if it holds a secret';
  return [
    ...(names.length > 0 ? [`agents do not get ${printable(names.join(', '))}; ${remedy}`] : []),
    ...(env.GOOGLE_CLOUD_PROJECT && !env.GOOGLE_CLOUD_PROJECT_ID
      ? ["GOOGLE_CLOUD_PROJECT is scrubbed, so gemini's Workspace login needs GOOGLE_CLOUD_PROJECT_ID"]
      : []),
  ];
}
