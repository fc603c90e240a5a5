import validate from '#validators/acl';
import { isWithin, projectResource } from '../rules/acl/resource.ts';
import { type AclLayer, OPERATOR } from '../rules/acl/types.ts';
import { packagePath } from '../system/package.ts';
import { sha256 } from '../system/sha256.ts';
import { type AclBlock, readAclBlock } from './acl-block.ts';
import type { KeptParses } from './kept-parses.ts';
import { POLICY_LIMIT, readDocument, readPolicyBytes } from './read-file.ts';
import { type Field, quote } from './yaml/field.ts';
import { conform } from './yaml/schema.ts';

const ONLY_THE_OPERATOR = "only the `acl:` block of the operator's settings can";

/** What a project's ACL must keep clear of. It is plain data, so that two can be compared. */
export interface ProjectLimits {
  /** The project's own path. */
  scope: string;
  /** The operator, and every role of the settings that the operator is a member of. */
  operator: string[];
}

export function projectLimits(project: string, settings: AclLayer | undefined): ProjectLimits {
  const roles = [...(settings?.roles ?? [])].map(([role, members]) => ({ role: `role:${role}`, members }));
  const operator = new Set([OPERATOR]);
  for (const principal of operator) {
    for (const { role, members } of roles) if (members.includes(principal)) operator.add(role);
  }
  return { scope: projectResource(project), operator: [...operator] };
}

/** Reads `.bernstein/acl.yaml`. A cloned repository is not trusted with the operator's powers. */
export function projectAclFrom(document: Field<unknown>, { scope, operator }: ProjectLimits): AclLayer {
  const file = conform<AclBlock>(document, validate);
  const layer = readAclBlock(file, 'project', scope);
  const refuseOperator = (principal: string, field: Field<unknown>) => {
    if (!operator.includes(principal)) return;
    const through = principal === OPERATOR ? '' : `, a member of ${quote(principal)}`;
    throw field.fault(`a project's ACL cannot bind \`${OPERATOR}\`${through}`, ONLY_THE_OPERATOR);
  };

  for (const [role, members] of layer.roles) {
    const field = file.get('roles').member(role);
    for (const [index, member] of members.entries()) refuseOperator(member, field.member(index));
  }
  for (const [index, { principal, resource, allow }] of layer.entries.entries()) {
    const entry = file.get('entries').member(index);
    refuseOperator(principal, entry.member('principal'));
    if (allow.includes('grant')) {
      throw entry.member('allow').fault("a project's ACL cannot allow `grant`", ONLY_THE_OPERATOR);
    }
    if (!isWithin(resource, scope)) {
      const hint = `this project is \`${scope}\`; write \`.\` or \`./task\`, which hold in a clone of any name`;
      throw entry.member('resource').fault(`${quote(resource)} lies outside this project`, hint);
    }
  }
  return { ...layer, scope };
}

/** The ACL file of a directory other than the root. It can only narrow, so it is held to no limits of its own. */
export function foreignAclFrom(document: Field<unknown>, scope: string): AclLayer {
  return rebased(readAclBlock(conform<AclBlock>(document, validate), 'project', scope), scope);
}

/** The same entries, about the project at `scope`. */
export function rebased(layer: AclLayer, scope: string): AclLayer {
  const move = (resource: string) => resource.replace(/^\/fleet\/project\/[^/]+/, () => scope);
  return { ...layer, scope, entries: layer.entries.map((entry) => ({ ...entry, resource: move(entry.resource) })) };
}

/** The entries that ship with this package. */
export function readBundledAcl(kept?: KeptParses): AclLayer {
  const path = packagePath('config/acl/default.yaml');
  if (kept) return kept.orElse(path, sha256(readPolicyBytes(path, POLICY_LIMIT) ?? ''), readBundledAcl);
  const document = readDocument(path);
  if (document === undefined) throw new Error(`this installation lacks ${path}`);
  return readAclBlock(conform<AclBlock>(document, validate), 'bundled');
}
