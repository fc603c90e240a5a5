import validate from '#validators/acl';
import { UsageError } from '../common/errors.ts';
import { type AclBlock, readAclBlock } from '../policy/acl-file.ts';
import { conform } from '../policy/yaml/schema.ts';
import { Acl } from '../rules/acl/acl.ts';
import type { AclAnswer, Permission } from '../rules/acl/types.ts';
import { documentOf } from './document.ts';

/** What an ACL file holds. A principal is `user:NAME`, `role:NAME` or `agent:SESSION-ID`. */
export interface AclPolicy {
  /** A role's name, to its members. */
  roles?: Readonly<Record<string, readonly string[]>>;
  entries?: readonly {
    principal: string;
    resource: string;
    allow?: readonly Permission[];
    deny?: readonly Permission[];
  }[];
}

export type AclDecision = Omit<AclAnswer, 'origin'>;

export interface CompiledAcl {
  /** The deepest path with an entry for this permission decides, and there a deny wins. No entry is a deny. */
  check(principal: string, resource: string, permission: Permission): AclDecision;
}

/**
 * Indexes these entries and no others, so that a check costs the depth of its path.
 *
 * @throws PolicyError for a policy that the `acl:` block of the operator's settings could not hold.
 */
export function compileAcl(policy: AclPolicy): CompiledAcl {
  const block = conform<AclBlock>(documentOf('acl', policy, 'compileAcl()'), validate);
  const acl = new Acl([readAclBlock(block, 'settings')]);
  return {
    check(...question) {
      if (question.length < 3 || question.some((part) => typeof part !== 'string'))
        throw new UsageError('`check` takes a principal, a resource and a permission, each a string');
      const { origin: _, ...decision } = acl.check(...question);
      return decision;
    },
  };
}
