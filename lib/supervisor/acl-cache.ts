import { Acl } from '../acl/acl.ts';
import { projectResource, taskResource } from '../acl/resource.ts';
import { type AclLayer, type Lease, OPERATOR } from '../acl/types.ts';
import type { AccessPolicy } from '../policy/types.ts';
import type { Session } from '../store/sessions.ts';
import type { Store } from '../store/store.ts';

/** Joins the files' entries with the stored ones, and indexes them again only when either has changed. */
export class AclCache {
  readonly #store: Store;
  #cached: { files: readonly AclLayer[]; version: number; acl: Acl } | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  /** A lease is never stored as an entry. It is read off a running session, so it cannot outlive one. */
  async withLeasesOf(sessions: readonly Session[], policy: AccessPolicy): Promise<Acl> {
    const acl = await this.#standing(policy.acl);
    const leases = sessions.flatMap((session) => leaseOf(session, policy) ?? []);
    return leases.length > 0 ? acl.withLeases(leases) : acl;
  }

  async #standing(files: readonly AclLayer[]): Promise<Acl> {
    const version = await this.#store.acl.version();
    if (this.#cached?.files === files && this.#cached.version === version) return this.#cached.acl;
    const entries = await this.#store.acl.entries();
    const acl = new Acl([...files, { origin: 'stored', entries, roles: new Map(), delegation: new Map() }]);
    this.#cached = { files, version, acl };
    return acl;
  }
}

/**
 * A project's `delegation` may name a role to which the operator has given rights elsewhere, such as on a secret.
 * An agent has those only if the operator launched it, or the operator's own `delegation` lists its role.
 */
function leaseOf(
  { id, role, task_id, state, launched_by }: Session,
  { acl, project }: AccessPolicy,
): Lease | undefined {
  if (state !== 'running' || task_id === null) return undefined;
  const listsRole = ({ scope, delegation }: AclLayer) =>
    scope === undefined && [...delegation.values()].flat().includes(role);
  const scope = launched_by === OPERATOR || acl.some(listsRole) ? undefined : projectResource(project);
  return { session: id, role, resource: taskResource(project, task_id), scope };
}
