// The base variables describe a machine: its PATH, its home, its proxies. An agent in a pod gets the pod's.
import { type Environment, type Variables, variablesOf } from '../common/environment.ts';
import { isBaseVariable } from '../rules/credentials/filter.ts';

/** These describe the person, and so do travel. */
const PERSONAL = /^(GIT_(AUTHOR|COMMITTER)_\w+|TZ)$/;

/** What a launch request keeps of the caller's environment. */
export function withoutMachineVariables(env: Variables): Variables {
  return pick(env, (name) => PERSONAL.test(name) || !(isBaseVariable(name) || name === 'SSH_AUTH_SOCK'));
}

/** What a pod sends for its plan. */
export function machineVariables(env: Environment): Variables {
  return pick(variablesOf(env), isBaseVariable);
}

function pick(env: Variables, keep: (name: string) => boolean): Variables {
  return Object.fromEntries(Object.entries(env).filter(([name]) => keep(name)));
}
