import type { AuditEvent } from '../audit/types.ts';
import { SupervisorError } from '../common/errors.ts';
import { checkName } from '../common/names.ts';
import { agentPrincipal } from '../rules/acl/principal.ts';
import { canonicalRule } from '../rules/egress/rule.ts';
import { type EgressRow, MAX_ROWS } from '../rules/egress/types.ts';
import type { StoredHost } from '../store/egress.ts';
import type { Tables } from '../store/store.ts';
import { sessionEvent } from './events.ts';
import type { Using } from './supervisor.ts';

type Change = { hosts: readonly string[]; role?: string };

/** Running agents fetch the stored hosts by themselves. */
export async function allowHosts(
  supervisor: Using<'store' | 'audit'>,
  by: string,
  change: Change,
): Promise<StoredHost[]> {
  const rules = storedForm(change);
  await supervisor.audit(...rules.map((rule) => changeEvent(by, 'allow', rule)));
  await supervisor.store.transaction(async ({ egress }) => {
    for (const rule of rules) await egress.allow(rule);
  });
  return rules;
}

/** All of them or none. A host that stays allowed some other way must not pass for revoked. */
export async function revokeHosts(
  supervisor: Using<'store' | 'auditAfterwards'>,
  by: string,
  change: Change,
): Promise<StoredHost[]> {
  const rules = storedForm(change);
  await supervisor.store.transaction(async ({ egress }) => {
    const stored = await egress.hosts();
    const unknown = rules.find((rule) => !stored.some(({ host, role }) => host === rule.host && role === rule.role));
    if (unknown) {
      throw new SupervisorError(
        'not_found',
        `no rule \`${unknown.host}\` is stored for ${unknown.role ? `the role \`${unknown.role}\`` : 'all roles'}`,
        {
          hint: '`egress list` shows the stored rules; to close a host that a profile allows, add it to `egress.deny`',
        },
      );
    }
    for (const rule of rules) await egress.revoke(rule);
  });
  await supervisor.auditAfterwards(...rules.map((rule) => changeEvent(by, 'revoke', rule)));
  return rules;
}

export async function storedHostsOf({ egress }: Pick<Tables, 'egress'>, role: string): Promise<string[]> {
  return (await egress.hosts()).filter((rule) => (rule.role ?? role) === role).map(({ host }) => host);
}

/** Keeps a runner's counts. The chain gets each destination's first refusal, and at the end the totals. */
export async function countEgress(
  supervisor: Using<'store' | 'throttle'>,
  id: string,
  rows: readonly EgressRow[],
  isLast: boolean,
): Promise<void> {
  if (rows.length === 0 && !isLast) return;
  const { store, throttle } = supervisor;
  const known = new Map((await store.egress.of(id)).map((row) => [`${row.host} ${row.port}`, row]));
  const audit = (type: string, details: AuditEvent['details']) =>
    throttle.auditRefusal(
      { ...sessionEvent(type, id, details), actor: agentPrincipal(id) },
      { principal: `${type}:${id}`, kind: 'lease' },
    );

  for (const row of rows) {
    const { host, port, refused, reason } = row;
    const before = known.get(`${host} ${port}`);
    if (before === undefined && known.size > 2 * MAX_ROWS) continue;
    if (refused > 0 && !before?.refused) await audit('egress_refusal', { host, port, reason, count: refused });
    // Outside a transaction, which in a fleet would take the project's one lock.
    await store.egress.count(id, row);
    known.set(`${host} ${port}`, row);
  }
  if (isLast) await audit('egress_summary', { hosts: [...known.values()].map((row) => ({ ...row })) });
}

function storedForm({ hosts, role }: Change): StoredHost[] {
  const ofRole = role === undefined ? null : checkName('role', role);
  return [...new Set(hosts.map(canonicalRule))].map((host) => ({ host, role: ofRole }));
}

function changeEvent(actor: string, action: 'allow' | 'revoke', { host, role }: StoredHost): AuditEvent {
  return { event_type: 'egress_changed', actor, resource_type: 'host', resource_id: host, details: { action, role } };
}
