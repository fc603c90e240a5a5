import * as z from 'zod/mini';
import { text } from '../../common/validate.ts';
import { effectivePermissions, whoCan } from '../../rules/acl/acl.ts';
import { parsePermission } from '../../rules/acl/permission.ts';
import { parsePrincipal } from '../../rules/acl/principal.ts';
import { parseResource } from '../../rules/acl/resource.ts';
import { type AclAction, changeAcl, overridingAnswers } from '../../sessions/acl-changes.ts';
import { type Context, handler } from '../handler.ts';
import { paged, pageOf } from '../paging.ts';

const word = () => text(1024, 1);

export const ACL_HANDLERS = {
  /** The row has done the work: its resource and permission are the ones asked about. */
  authorize: handler(
    () => ({ resource: word(), permission: word() }),
    async ({ access }, { resource, permission }) => ({
      allowed: true,
      principal: access.caller.principal,
      resource: parseResource(resource),
      permission,
    }),
  ),

  checkAcl: handler(
    () => ({ principal: word(), resource: word(), permission: word() }),
    async (context, { principal, resource, permission }) =>
      (await wholeAcl(context)).check(principal, resource, parsePermission(permission)),
  ),
  effectiveAcl: handler(
    () => ({ principal: word(), resource: z.optional(word()), ...paged() }),
    async (context, { principal, resource, ...page }) =>
      pageOf(effectivePermissions(await wholeAcl(context), principal, resource), page),
  ),
  whoAcl: handler(
    () => ({ resource: word(), permission: word(), ...paged() }),
    async (context, { resource, permission, ...page }) =>
      pageOf(whoCan(await wholeAcl(context), resource, parsePermission(permission)), page),
  ),
  listAcl: handler(paged, async (context, page) => pageOf((await wholeAcl(context)).entries(), page)),

  grantAcl: change('grant'),
  denyAcl: change('deny'),
  revokeAcl: change('revoke'),
};

/** A question about the ACL is not answered from a last good version, which its asker would take for the file. */
async function wholeAcl(context: Context) {
  if (context.access.policy.fault) throw context.access.policy.fault;
  return aclInForce(context);
}

/** With every live lease, and not only the caller's. */
async function aclInForce({ supervisor, access: { policy } }: Context) {
  return supervisor.acl.withLeasesOf(await supervisor.store.sessions.unfinished(), policy);
}

function change(action: AclAction) {
  return handler(
    () => ({
      principal: word(),
      resource: word(),
      permissions: z.array(word()).check(z.minLength(1), z.maxLength(32)),
    }),
    async (context, input) => {
      const entry = {
        principal: parsePrincipal(input.principal),
        resource: parseResource(input.resource),
        permissions: [...new Set(input.permissions.map(parsePermission))],
      };
      await changeAcl(context.supervisor, context.access.caller.principal, action, entry);
      return { ...entry, overridden_by: overridingAnswers(await aclInForce(context), action, entry) };
    },
  );
}
