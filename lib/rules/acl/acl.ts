import { deepestAnswer, denyByDefault, operatorsDeny, type Question, rolesOf, type Standing } from './decide.ts';
import { hasSay, type IndexedLayer, indexLayer } from './indexed-layer.ts';
import { parsePermission } from './permission.ts';
import { agentPrincipal, parsePrincipal, rolePrincipal } from './principal.ts';
import { parseResource, pathsUpFrom } from './resource.ts';
import {
  type AclAnswer,
  type AclEntry,
  type AclLayer,
  type AclOrigin,
  type Lease,
  OPERATOR,
  PERMISSIONS,
  type Permission,
} from './types.ts';

/** What a lease gives an agent on its own task. */
export const LEASE_PERMISSIONS: readonly Permission[] = ['read', 'append', 'create'];

/** When entries of several layers agree, the answer names the first of these. */
const ORIGINS: readonly AclOrigin[] = ['bundled', 'settings', 'project', 'stored', 'lease'];

/** An access control list over the resource tree. It never changes, and a check costs the depth of the path. */
export class Acl {
  #layers: readonly IndexedLayer[];

  constructor(layers: readonly AclLayer[]) {
    this.#layers = layers.map(indexLayer).sort((a, b) => ORIGINS.indexOf(a.origin) - ORIGINS.indexOf(b.origin));
  }

  /**
   * This list with live leases laid over it, at the cost of those leases alone. A lease is the deepest entry on its
   * task and so would outrank any deny. It therefore lacks each permission that a deny covers, however high.
   */
  withLeases(leases: readonly Lease[]): Acl {
    const members = [...new Set(leases.map(({ scope }) => scope))].reduce<Acl>((acl, scope) => {
      const roles = membersByRole(leases.filter((lease) => lease.scope === scope));
      return acl.#overlay({ roles, entries: [], scope });
    }, this);
    const entries = leases.map(({ session, resource }): AclEntry => {
      const principal = agentPrincipal(session);
      const allow = LEASE_PERMISSIONS.filter((permission) => !members.coveringDeny(principal, resource, permission));
      return { principal, resource: parseResource(resource), allow, deny: [] };
    });
    return members.#overlay({ roles: new Map(), entries: entries.filter(({ allow }) => allow.length > 0) });
  }

  /**
   * The deepest path with an entry for this permission decides, and there a deny wins. No entry is a deny. But nothing
   * that a project says lifts a deny of the operator's.
   */
  check(principal: string, resource: string, permission: Permission): AclAnswer {
    const question = parseQuestion(principal, resource, permission);
    const standing = this.#standing(question);
    const answer = deepestAnswer(question, standing, ['deny', 'allow']) ?? denyByDefault(question);
    return (answer.allowed && operatorsDeny(question, standing)) || answer;
  }

  /** The deepest deny at the resource or above it, even one that a deeper allow overrides. */
  coveringDeny(principal: string, resource: string, permission: Permission): AclAnswer | undefined {
    const question = parseQuestion(principal, resource, permission);
    return deepestAnswer(question, this.#standing(question), ['deny']);
  }

  /** The operator may launch any role; anyone else, only those that `delegation` lists for a role of theirs. */
  mayDelegate(principal: string, role: string, projectResource: string): boolean {
    const { layers, holders } = this.#standing(parseQuestion(principal, projectResource, 'create'));
    const lists = layers.flatMap(({ delegation }) => [...delegation]);
    return (
      principal === OPERATOR || lists.some(([from, to]) => holders.includes(rolePrincipal(from)) && to.includes(role))
    );
  }

  entries(): (AclEntry & { origin: AclOrigin })[] {
    return this.#layers.flatMap(({ entries, origin }) => entries.map((entry) => ({ ...entry, origin })));
  }

  /** Everyone whom an entry or a role names, sorted. */
  principals(): string[] {
    const named = this.#layers.flatMap(({ entries, memberships }) => [
      ...entries.map(({ principal }) => principal),
      ...memberships.keys(),
    ]);
    return [...new Set(named)].sort();
  }

  /**
   * The paths at which an entry starts to bind the principal, sorted. That is the entry's own path, or the scope of
   * a layer that brings the principal into a role with an entry further up.
   */
  pathsBinding(principal: string): string[] {
    const candidates = this.#layers.flatMap(({ entries, scope }) => [
      ...entries.map(({ resource }) => resource),
      ...(scope ? [scope] : []),
    ]);
    const standingAt = (resource: string) => this.#standing({ principal, resource, permission: 'read' });
    const startsAt = (resource: string) => {
      const { layers, holders } = standingAt(resource);
      const paths = pathsUpFrom(resource);
      const holdersAbove = standingAt(paths[1] ?? resource).holders;
      const hasEntry = (holder: string, path: string) => layers.some(({ rightsOf }) => rightsOf(holder).has(path));
      return holders.some((holder) =>
        holdersAbove.includes(holder) ? hasEntry(holder, resource) : paths.some((path) => hasEntry(holder, path)),
      );
    };
    return [...new Set(candidates)].filter(startsAt).sort();
  }

  /** The last segments of the nodes directly beneath `parent` at which the answer may not be the one at `parent`. */
  childrenSingledOut(principal: string, parent: string, permission: Permission): string[] {
    const { holders } = this.#standing(parseQuestion(principal, parent, permission));
    const isChild = (path: string) => path.startsWith(`${parent}/`) && !path.includes('/', parent.length + 1);
    const paths = this.#layers.flatMap(({ rightsOf, scope }) => [
      ...holders.flatMap((holder) => [...rightsOf(holder).keys()]),
      ...(scope ? [scope] : []),
    ]);
    return paths.filter(isChild).map((path) => path.slice(parent.length + 1));
  }

  #standing({ principal, resource, permission }: Question): Standing {
    const layers = this.#layers.filter((layer) => hasSay(layer, principal, resource));
    // Otherwise a project could gain `grant` by adding a member to a role that the operator gave it to.
    const roleSources = permission === 'grant' ? layers.filter(({ scope }) => scope === undefined) : layers;
    return { layers, holders: [principal, ...rolesOf(principal, roleSources)] };
  }

  #overlay(content: Pick<AclLayer, 'roles' | 'entries' | 'scope'>): Acl {
    const acl = new Acl([{ origin: 'lease', delegation: new Map(), ...content }]);
    acl.#layers = [...this.#layers, ...acl.#layers];
    return acl;
  }
}

/** All nine answers at the resource; without one, at every path where an entry starts to bind the principal. */
export function effectivePermissions(acl: Acl, principal: string, resource?: string): AclAnswer[] {
  const paths = resource === undefined ? acl.pathsBinding(parsePrincipal(principal)) : [resource];
  return paths.flatMap((path) => PERMISSIONS.map((permission) => acl.check(principal, path, permission)));
}

/** The answer of each user, role and agent that is allowed, sorted by principal. */
export function whoCan(acl: Acl, resource: string, permission: Permission): AclAnswer[] {
  // Parsed here too, so that a slip is an error, and not "nobody", when the list names no one.
  const path = parseResource(resource);
  const wanted = parsePermission(permission);
  return acl
    .principals()
    .map((principal) => acl.check(principal, path, wanted))
    .filter(({ allowed }) => allowed);
}

function parseQuestion(principal: string, resource: string, permission: string): Question {
  return {
    principal: parsePrincipal(principal),
    resource: parseResource(resource),
    permission: parsePermission(permission),
  };
}

function membersByRole(leases: readonly Lease[]): Map<string, string[]> {
  const members = new Map(leases.map(({ role }): [string, string[]] => [role, []]));
  for (const { role, session } of leases) members.get(role)?.push(agentPrincipal(session));
  return members;
}
