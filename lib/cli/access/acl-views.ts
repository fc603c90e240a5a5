import { posix } from 'node:path';
import { FLEET, pathsUpFrom } from '../../rules/acl/resource.ts';
import type { AclAnswer } from '../../rules/acl/types.ts';
import type { Output } from '../../server/handlers/index.ts';
import { print, printDiagnostic } from '../terminal/output.ts';
import { type Cell, printColumns, printTable } from '../terminal/table.ts';
import { drawTree } from '../terminal/tree.ts';

const ALLOW: Cell = { text: 'allow', colour: 'green' };
const DENY: Cell = { text: 'deny', colour: 'red' };

export function printAnswers(answers: readonly AclAnswer[]): void {
  printColumns(answers, {
    PRINCIPAL: 'principal',
    RESOURCE: 'resource',
    PERMISSION: 'permission',
    ANSWER: ({ allowed }) => (allowed ? ALLOW : DENY),
    VIA: 'via_role',
    SOURCE: 'origin',
    REASON: 'reason',
  });
}

export function printOverriding(answers: readonly AclAnswer[]): void {
  for (const { principal, permission, allowed, inherited_from, via_role, origin } of answers) {
    const entry = `the ${origin} ${allowed ? 'allow' : 'deny'} of \`${permission}\` for ${via_role ?? principal}`;
    printDiagnostic('note', `${entry} at ${inherited_from} still decides there`);
  }
}

export function printEntryTree(entries: Output<'listAcl'>): void {
  const paths = [...new Set(entries.flatMap(({ resource }) => pathsUpFrom(resource)))].sort();
  const rowsAt = new Map(paths.map((path): [string, Cell[][]] => [path, []]));
  for (const { resource, principal, allow, deny, origin } of entries) {
    if (allow.length > 0) rowsAt.get(resource)?.push([principal, ALLOW, origin, allow.join(', ')]);
    if (deny.length > 0) rowsAt.get(resource)?.push([principal, DENY, origin, deny.join(', ')]);
  }
  const lines = drawTree(paths, { id: (path) => path, parent: posix.dirname });
  printTable(
    ['RESOURCE', 'PRINCIPAL', 'EFFECT', 'SOURCE', 'PERMISSIONS'],
    lines.flatMap(({ item: path, branch, stem }) => {
      const [first = [], ...more] = rowsAt.get(path) ?? [];
      return [
        [branch + (path === FLEET ? path : posix.basename(path)), ...first],
        ...more.map((row) => [stem, ...row]),
      ];
    }),
  );
}

type RouteRow = { method: string; path: string; resource: string; permission: string; rule: string | null };

/** The widths are fixed, so that a new route changes one line of a diff. */
export function printRoutes(rows: readonly RouteRow[]): void {
  const header = { method: 'METHOD', path: 'PATH', resource: 'RESOURCE', permission: 'PERMISSION', rule: 'RULE' };
  const line = ({ method, path, permission, resource, rule }: RouteRow) =>
    [method.padEnd(6), path.padEnd(34), permission.padEnd(12), resource.padEnd(45), rule ?? ''].join('  ').trimEnd();
  print(...[header, ...rows].map(line));
}
