// A proxy's URL passes as an ordinary variable, but the login in it is a key.
import type { Variables } from '../../common/environment.ts';
import { type Entry, valuesOf } from './scrub.ts';

export function proxiesIn(entries: readonly Entry[]): Variables {
  return valuesOf(entries.filter(({ name, value }) => /^(https?|all|no)_proxy$/i.test(name) && value !== ''));
}

/** Each proxy that has a login, without it. A grant is the operator's word that this role may have the login. */
export function withoutProxyLogins(entries: readonly Entry[]): Entry[] {
  const isGranted = (name: string) => entries.some((entry) => entry.name === name && entry.isKey);
  return Object.entries(proxiesIn(entries))
    .filter(([name, url]) => !/^no_proxy$/i.test(name) && url.includes('@') && !isGranted(name))
    .map(([name, url]) => ({ name, value: url.replace(/^(\w+:\/\/)?.*@/s, '$1'), reason: 'without its password' }));
}
