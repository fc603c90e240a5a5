import type { Command } from 'commander';
import { ROUTES } from '../../protocol/routes.ts';
import { PERMISSIONS } from '../../rules/acl/types.ts';
import { callOnce } from '../connection.ts';
import { type ClientOptions, clientCommand, commandGroup } from '../options.ts';
import { printJson } from '../terminal/output.ts';
import { runCheck } from '../terminal/problems.ts';
import { printAnswers, printEntryTree, printOverriding, printRoutes } from './acl-views.ts';

const PAY = '/fleet/project/pay';

export function register(program: Command): void {
  const group = commandGroup(program, 'acl', 'Read and change who may do what', `acl check user:ci ${PAY} read`);
  const command = (usage: string, description: string, example: string) =>
    clientCommand(group, usage, description, `acl ${example}`);

  command(
    'check <principal> <resource> <permission>',
    'Show the deciding entry; exit 1 if it is a refusal',
    `check user:ci ${PAY} read`,
  ).action((principal: string, resource: string, permission: string, options: ClientOptions) =>
    runCheck(options, async () => {
      const answer = await callOnce(options, 'checkAcl', { principal, resource, permission });
      if (options.json) printJson(answer);
      else printAnswers([answer]);
      return answer.allowed;
    }),
  );

  command(
    'effective <principal> [resource]',
    "List a principal's permissions, with the entry and role each comes from",
    'effective role:backend',
  ).action(async (principal: string, resource: string | undefined, options: ClientOptions) => {
    const answers = await callOnce(options, 'effectiveAcl', { principal, resource });
    (options.json ? printJson : printAnswers)(
      resource === undefined ? answers.filter(({ inherited_from }) => inherited_from) : answers,
    );
  });

  command('who <resource> <permission>', 'List who has a permission on a resource', `who ${PAY}/task/t9 append`).action(
    async (resource: string, permission: string, options: ClientOptions) => {
      (options.json ? printJson : printAnswers)(await callOnce(options, 'whoAcl', { resource, permission }));
    },
  );

  command('tree', 'Draw every entry on the resource tree', 'tree').action(async (options: ClientOptions) => {
    (options.json ? printJson : printEntryTree)(await callOnce(options, 'listAcl', {}));
  });

  command('routes', "List each of the API's routes with the permission that it needs", 'routes > routes.txt').action(
    (options: ClientOptions) => {
      const rows = Object.values(ROUTES).map(({ method, path, resource, permission, rule = null }) => ({
        method,
        path,
        resource,
        permission,
        rule,
      }));
      (options.json ? printJson : printRoutes)(rows);
    },
  );

  for (const [name, route, description] of [
    ['grant', 'grantAcl', 'Store an allow'],
    ['deny', 'denyAcl', 'Store a deny, which reaches live leases at once'],
    ['revoke', 'revokeAcl', 'Remove a stored allow or deny; without permissions, all of them'],
  ] as const) {
    const list = name === 'revoke' ? '[permissions...]' : '<permissions...>';
    command(`${name} <principal> <resource> ${list}`, description, `${name} user:ci ${PAY} read create`).action(
      async (principal: string, resource: string, words: string[], options: ClientOptions) => {
        const permissions = words.length > 0 ? words.flatMap((word) => word.split(',')) : [...PERMISSIONS];
        const entry = await callOnce(options, route, { principal, resource, permissions });
        if (options.json) printJson(entry);
        printOverriding(entry.overridden_by);
      },
    );
  }
}
