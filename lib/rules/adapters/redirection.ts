// What in an agent's variables sends it somewhere other than its usual endpoint.
import type { Environment } from '../../common/environment.ts';
import { RefusedError } from '../../common/errors.ts';
import type { Observed } from '../admission/types.ts';
import type { Adapter, CloudMode, Selector } from './types.ts';

export interface Redirection {
  /** How the agent takes its endpoint on this launch. */
  endpoint?: Selector;
  /** Where it goes if nothing names an endpoint. */
  usual?: Observed;
  /** The variables that must reach it as they are. */
  names: readonly string[];
  neededKey?: string;
}

export function redirectionOf(adapter: Adapter, seen: Environment, isBrokered: boolean): Redirection {
  const { id, endpoint, otherEndpoints = [], cloudModes = {} } = adapter;
  const modes = Object.keys(cloudModes).filter((name) => /^\s*(1|true|yes|on)\s*$/i.test(seen[name] ?? ''));
  const others = otherEndpoints.filter((name) => seen[name]);
  const [name, second] = [
    ...modes,
    ...others,
    ...(others.length > 0 && seen[endpoint?.variable ?? ''] ? [endpoint?.variable] : []),
  ];
  if (name === undefined) return { endpoint, names: [] };
  if (second !== undefined) {
    throw new RefusedError(`\`${name}\` and \`${second}\` give ${id} two endpoints, and a launch is judged with one`, {
      hint: 'unset one of them',
    });
  }
  if (isBrokered) {
    throw new RefusedError(`\`${name}\` would take ${id} off the broker`, {
      hint: 'unset it, or launch without the broker; to have the broker call another host, pass `--endpoint`',
    });
  }
  if (modes.length === 0) return { endpoint: { ...endpoint, variable: name }, names: [] };
  return toCloud(id, name, cloudModes[name], seen);
}

function toCloud(id: string, name: string, mode: CloudMode | undefined, seen: Environment): Redirection {
  if (mode === undefined) {
    throw new RefusedError(`\`${name}\` makes ${id} sign in to a cloud with variables that it would not get`, {
      hint: `the storage-key scrub removes cloud credentials: unset \`${name}\`, and use an API key or a gateway`,
    });
  }
  const { key, urlVariable, place, scrubbedPlace = '', urlAt } = mode;
  const value = seen[place] ?? '';
  if (seen[scrubbedPlace] && seen[scrubbedPlace] !== value) {
    throw new RefusedError(`the storage-key scrub removes \`${scrubbedPlace}\`, so ${id} would call another region`, {
      hint: `set \`${place}\` to the same value`,
    });
  }
  if (!/^[\w-]+$/.test(value) && (value || !seen[urlVariable])) {
    throw new RefusedError(`cannot tell where \`${name}\` would send ${id}`, {
      hint: `set \`${place}\` to a plain name, or set \`${urlVariable}\``,
    });
  }
  return {
    endpoint: { variable: urlVariable },
    usual: { value: urlAt(value), source: place },
    names: [name, place],
    neededKey: key,
  };
}
