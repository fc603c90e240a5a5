import { RefusedError, SupervisorError } from '../common/errors.ts';
import type { AccessPolicy } from '../policy/types.ts';
import type { Acl } from '../rules/acl/acl.ts';
import { agentResource } from '../rules/acl/resource.ts';
import { OPERATOR, type Permission, type Selection } from '../rules/acl/types.ts';
import { hashToken } from '../store/tokens.ts';
import type { Caller } from './services.ts';
import type { Using } from './supervisor.ts';

/** Who holds this token, as of now: the store is asked every time. */
export async function authenticate(
  supervisor: Using<'store' | 'operatorTokenHash' | 'leases'>,
  token: string | undefined,
): Promise<Caller> {
  if (!token) throw unauthenticated('the request has no bearer token');
  if (hashToken(token) === supervisor.operatorTokenHash) return { principal: OPERATOR, kind: 'operator' };

  const found = await supervisor.store.tokens.find(token);
  if (found === undefined)
    throw unauthenticated('the token is unknown, or has expired or been revoked, or its lease has ended');
  const { principal, kind, session_id } = found;
  if (session_id === null) return { principal, kind };

  const session =
    kind === 'runner' ? await supervisor.store.sessions.get(session_id) : await supervisor.leases.live(session_id);
  if (session === undefined) throw unauthenticated("the token's lease has ended");
  return { principal, kind, session };
}

export type Requirement = { resource: string; permission: Permission };

/** What one caller may do, for the length of one request. */
export class Access {
  readonly caller: Caller;
  readonly policy: AccessPolicy;
  readonly #acls: readonly Acl[];

  static async of(supervisor: Using<'policy' | 'acl'>, caller: Caller): Promise<Access> {
    const policy = await supervisor.policy.access();
    // A project's files have no say about anyone else.
    const acls = ['lease', 'user'].includes(caller.kind)
      ? await supervisor.acl.forRequest(caller.session ? [caller.session] : [], policy)
      : [await supervisor.acl.withLeasesOf([], policy)];
    return new Access(caller, policy, acls);
  }

  private constructor(caller: Caller, policy: AccessPolicy, acls: readonly Acl[]) {
    this.caller = caller;
    this.policy = policy;
    this.#acls = acls;
  }

  allows({ resource, permission }: Requirement): boolean {
    return this.#whyNot(resource, permission) === undefined;
  }

  /** The nodes directly beneath a resource on which the caller has the permission, in a form that a query can take. */
  beneath({ resource, permission }: Requirement): Selection {
    const { principal, session } = this.caller;
    const byDefault = this.allows({ resource, permission });
    const singledOut = this.#acls.flatMap((acl) => acl.childrenSingledOut(principal, resource, permission));
    const exceptions = [...new Set([...singledOut, ...(session ? [session.id] : [])])].filter(
      (id) => this.allows({ resource: `${resource}/${id}`, permission }) !== byDefault,
    );
    return { byDefault, exceptions };
  }

  /** Looks only at the ACL, so a refusal cannot tell whether the resource exists. */
  require({ resource, permission }: Requirement): void {
    const reason = this.#whyNot(resource, permission);
    if (reason) throw new RefusedError(`${this.caller.principal} lacks \`${permission}\` on ${resource}: ${reason}`);
  }

  #whyNot(resource: string, permission: Permission): string | undefined {
    const { kind, principal, session } = this.caller;
    const isOwnSession = session !== undefined && resource === agentResource(session.id);
    if (kind === 'runner')
      return isOwnSession && permission === 'control' ? undefined : 'a runner only reports on its own session';
    if (kind === 'launch')
      return isOwnSession && permission === 'start' ? undefined : 'a launch token only fetches its own plan';
    if (this.policy.aclError && kind !== 'operator') return "the project's ACL file is invalid";
    const answers = this.#acls.map((acl) => acl.check(principal, resource, permission));
    const refusal = answers.find(({ allowed }) => !allowed);
    return refusal && (refusal === answers[0] ? refusal.reason : `${refusal.reason}, in the last accepted policy`);
  }
}

function unauthenticated(message: string): SupervisorError {
  return new SupervisorError('unauthenticated', message);
}
