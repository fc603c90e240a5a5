// The broker and the task tools are plain HTTP to an agent, so a mounted socket will not do for them.
import type { Variables } from '../common/environment.ts';
import { RefusedError } from '../common/errors.ts';
import type { SandboxPlan } from '../sandbox/types.ts';
import type { JudgedSpawn } from './types.ts';

/** The URL at which the agent will reach the supervisor. `what` needs it. */
export async function httpUrlFor(what: string, spawn: JudgedSpawn, sandbox: SandboxPlan | null): Promise<string> {
  const { request, parent, hub } = spawn;
  const url = request.hub_url;
  if (sandbox?.reachesLoopback === false) {
    throw new RefusedError(`an agent in a container reaches ${what} only on the host's network`, {
      hint: 'use --sandbox bwrap, or have the operator set `sandbox.network: host`',
    });
  }
  if (url !== undefined && /^https?:\/\//i.test(url)) return url.replace(/\/$/, '');
  if (url === undefined || parent?.broker) return hub.url();
  throw new RefusedError(`a launch through a mounted socket cannot be known to reach ${what}`, {
    hint: "give --server the URL of the supervisor's network listener",
  });
}

/** Keeps the agent's requests to `url` away from any proxy that it has been given. */
export function bypassProxy(variables: Variables, url: string): Variables {
  const hasProxy = Object.keys(variables).some((name) => /^(https?|all)_proxy$/i.test(name) && variables[name]);
  if (!hasProxy || !/^http:/i.test(url)) return {};
  const extended = (list: string | undefined) =>
    list === '*' ? list : [list || [], new URL(url).hostname].flat().join(',');
  const { NO_PROXY, no_proxy } = variables;
  return { NO_PROXY: extended(NO_PROXY || no_proxy), no_proxy: extended(no_proxy || NO_PROXY) };
}
