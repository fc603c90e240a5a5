import type { Route } from '../adapters/routes.ts';
import type { AdmissionGates } from '../admission/types.ts';
import type { Session } from './sessions.ts';

/** What the broker needs to serve a session. It holds no provider's key, and is dropped when the lease ends. */
export type BrokerGrant = {
  /** The policy that admitted the spawn. */
  gates: AdmissionGates;
  routes: readonly Route[];
  /** Opens the session's placeholder. With the digest, whoever can read the store still cannot make one. */
  seal: { key: string; digest: string };
};

export function brokerGrantOf(session: Session | undefined): BrokerGrant | undefined {
  return (session?.broker as BrokerGrant | null) ?? undefined;
}
