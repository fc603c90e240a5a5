// The rules of a sandbox's network, which its agent and that agent's sub-agents share.
import { showItem } from '../common/consent.ts';
import { RefusedError } from '../common/errors.ts';
import type { Standing } from '../policy/in-force.ts';
import { type Egress, isEnforcedBy, resolveEgress } from '../policy/profile/egress.ts';
import { layersOf } from '../policy/profile/resolve.ts';
import { standingOf } from '../policy/standing.ts';
import type { Observed } from '../rules/admission/types.ts';
import { excessOver, narrowed } from '../rules/egress/narrow.ts';
import type { RuleSet } from '../rules/egress/types.ts';
import { isSandboxed, type Session } from '../store/sessions.ts';
import type { Store } from '../store/store.ts';
import { storedHostsOf } from './egress.ts';
import type { Using } from './supervisor.ts';

/**
 * What a running sandbox is held to. Its sub-agents share its network, so while one runs, a change that leaves that one's
 * role with less counts for the whole sandbox. A broken policy gives no `rules`.
 */
export async function rulesInForce(
  supervisor: Using<'location' | 'policy' | 'store'>,
  session: Session,
): Promise<{ rules: RuleSet | undefined; stored: string[] }> {
  const { store } = supervisor;
  const read = async () => standingOf(supervisor, await supervisor.policy.current(), session.workdir ?? undefined);
  const policy = await read().catch(() => undefined);
  let rules = policy && consentedEgress(policy, session.role).rules;
  let stored = await storedHostsOf(store, session.role);
  for (const role of new Set(await rolesBeneath(store, session))) {
    const theirs = policy && (await rulesOfSubAgent(store, policy, role, session));
    if (policy && !theirs) continue;
    const listed = theirs?.allow ?? (await storedHostsOf(store, role));
    if (rules && theirs) rules = narrowed(rules, theirs);
    stored = stored.filter((host) => listed.includes(host));
  }
  return { rules, stored };
}

/** A sub-agent cannot be told from its parent on the network, so its role must allow whatever the sandbox's role does. */
export async function requireNoWiderEgress(
  store: Store,
  policy: Standing,
  role: string,
  parent: Session,
): Promise<void> {
  const above = parent.parent === null ? undefined : await store.sessions.require(parent.parent);
  if (above && isSandboxed(above)) return requireNoWiderEgress(store, policy, role, above);
  const own = await rulesOfSubAgent(store, policy, role, parent);
  if (own === undefined || role === parent.role) return;
  const shared = await withStored(store, parent.role, consentedEgress(policy, parent.role).rules);
  // A change to or from `off` does not reach a running sandbox.
  const launched = parent.egress ?? 'off';
  const [excess] = excessOver(own, [launched, shared.mode].includes('off') ? { ...shared, mode: launched } : shared);
  if (excess === undefined || (await isDeclared(store, parent))) return;
  throw new RefusedError(
    `the role \`${role}\` has narrower egress than the sandbox that it would share: \`${parent.role}\` ${excess}`,
    { hint: 'give both roles that rule, or launch this agent from outside the sandbox' },
  );
}

/** The shim's sandbox holds no role to any rules, whatever it is called. */
async function isDeclared(store: Store, { id }: Session): Promise<boolean> {
  const account = (await store.sessions.account(id)) as { axes?: { sandbox: Observed } } | null;
  return account?.axes?.sandbox.source === 'declared';
}

/** What the role would be held to in a sandbox like `owner`'s, if to anything. */
async function rulesOfSubAgent(store: Store, policy: Standing, role: string, owner: Session) {
  const egress = consentedEgress(policy, role);
  const isHeld = egress.rules.mode !== 'off' && isEnforcedBy(owner.subject?.sandbox, egress);
  return isHeld ? withStored(store, role, egress.rules) : undefined;
}

async function withStored(store: Store, role: string, rules: RuleSet): Promise<RuleSet> {
  return { ...rules, allow: [...rules.allow, ...(await storedHostsOf(store, role))] };
}

function consentedEgress(policy: Standing, role: string): Egress {
  const layers = layersOf(policy, role);
  const pending = new Set(policy.unconsented(resolveEgress(layers).items).map(showItem));
  return resolveEgress(layers, (item) => pending.has(showItem(item)));
}

async function rolesBeneath(store: Store, { id }: Session): Promise<string[]> {
  const children = await store.sessions.unfinishedChildren(id);
  const deeper = await Promise.all(children.map((child) => rolesBeneath(store, child)));
  return [...children.map(({ role }) => role), ...deeper.flat()];
}
