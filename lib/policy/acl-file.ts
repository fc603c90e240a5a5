import validate from '#validators/acl';
import { checkName } from '../common/names.ts';
import { parsePrincipal } from '../rules/acl/principal.ts';
import { isWithin, parseResource, projectResource } from '../rules/acl/resource.ts';
import { type AclEntry, type AclLayer, type AclOrigin, OPERATOR, type Permission } from '../rules/acl/types.ts';
import { sha256 } from '../system/sha256.ts';
import type { KeptParses } from './kept-parses.ts';
import { BUNDLED_ACL, POLICY_LIMIT, readDocument, readPolicyBytes } from './read-file.ts';
import { type Field, quote } from './yaml/field.ts';
import { conform } from './yaml/schema.ts';

type Lists = Record<string, string[] | null> | null | undefined;
type EntryBlock = { principal: string; resource: string; allow?: Permission[] | null; deny?: Permission[] | null };
export type AclBlock = { roles?: Lists; entries?: EntryBlock[] | null; delegation?: Lists };

const ONLY_THE_OPERATOR = "only the `acl:` block of the operator's settings can";

/** What a project's ACL must keep clear of. It is plain data, so that two can be compared. */
interface ProjectLimits {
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
  if (kept) return kept.orElse(BUNDLED_ACL, sha256(readPolicyBytes(BUNDLED_ACL, POLICY_LIMIT) ?? ''), readBundledAcl);
  const document = readDocument(BUNDLED_ACL);
  if (document === undefined) throw new Error(`this installation lacks ${BUNDLED_ACL}`);
  return readAclBlock(conform<AclBlock>(document, validate), 'bundled');
}

const parseRole = (name: string) => checkName('role', name);

/** An ACL file, or the `acl:` block of the operator's settings. In a project's file, `.` stands for `scope`. */
export function readAclBlock(block: Field<AclBlock | null | undefined>, origin: AclOrigin, scope?: string): AclLayer {
  return {
    origin,
    roles: readListsByRole(block.get('roles'), parsePrincipal),
    entries: block
      .get('entries')
      .items()
      .map((entry) => readEntry(entry, scope)),
    delegation: readListsByRole(block.get('delegation'), parseRole),
  };
}

function readListsByRole(lists: Field<Lists>, parseItem: (text: string) => string): Map<string, string[]> {
  return new Map(
    lists
      .entries()
      .map(([role, list]) => [list.parse(() => parseRole(role)), list.items().map((item) => item.parse(parseItem))]),
  );
}

function readEntry(entry: Field<EntryBlock>, scope: string | undefined): AclEntry {
  const { allow, deny } = entry.value;
  if (allow === undefined && deny === undefined) {
    throw entry.fault(`${entry.name} has neither \`allow\` nor \`deny\``, 'add one, as in `allow: [read]`');
  }
  return {
    principal: entry.get('principal').parse(parsePrincipal),
    resource: entry
      .get('resource')
      .parse((text) => parseResource(scope ? text.replace(/^\.(?=\/|$)/, () => scope) : text)),
    allow: allow ?? [],
    deny: deny ?? [],
  };
}
