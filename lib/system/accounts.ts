import { UsageError } from '../common/errors.ts';
import { readIfPresent } from './files.ts';

export interface Account {
  uid: number;
  gid: number;
  /** Absent for a number that /etc/passwd does not list. */
  login?: { name: string; home: string };
}

/** Reads `USER[:GROUP]`, each a name or a number, as a container runtime does. An unlisted user is not put in group 0. */
export function findAccount(text: string): Account {
  const [, user = '', group] = /^([^:]*)(?::(.*))?$/s.exec(text) ?? [];
  const [name, , listedUid, listedGid, , home] = findRow('/etc/passwd', user) ?? [];
  const uid = idOf('user', listedUid ?? user);
  const gid = idOf('group', group === undefined ? (listedGid ?? user) : (findRow('/etc/group', group)?.[2] ?? group));
  return { uid, gid, login: name && home ? { name, home } : undefined };
}

/** Both files have the name first and the number third. */
function findRow(file: string, nameOrId: string): string[] | undefined {
  const rows = (readIfPresent(file) ?? '').split('\n').map((line) => line.split(':'));
  return rows.find(([name, , id]) => name === nameOrId || id === nameOrId);
}

function idOf(kind: string, text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 2 ** 31) return Number(text);
  throw new UsageError(`there is no ${kind} \`${text}\``, {
    hint: 'give a listed name or a number, such as 1000:1000',
  });
}
