// What is kept of a request: counts in the store, and for a refusal an audit event. Never a body or a key.

import type { LimitSpent } from '../common/budget.ts';
import type { JsonObject } from '../common/json.ts';
import { agentPrincipal } from '../rules/acl/principal.ts';
import type { AdmissionDecision } from '../rules/admission/types.ts';
import { sessionEvent } from '../sessions/events.ts';
import type { Using } from '../sessions/supervisor.ts';
import type { BrokerUsage } from '../store/broker-usage.ts';

/** `id` is the session's. */
type Origin = { id: string; service: { id: string } };

export async function countRelayed(supervisor: Using<'store' | 'emit'>, origin: Origin, models: readonly string[]) {
  for (const model of models.length > 0 ? models : ['']) {
    await count(supervisor, origin, { model, requests: 1, refusals: 0 });
  }
}

export async function recordRefusal(
  supervisor: Using<'store' | 'throttle' | 'emit'>,
  origin: Origin,
  error: Error,
  { decision, model, budget }: { decision?: AdmissionDecision; model?: string; budget?: LimitSpent },
): Promise<void> {
  await count(supervisor, origin, { model: decision?.subject.model ?? model ?? '', requests: 0, refusals: 1 });
  await audit(supervisor, origin, 'broker_refusal', { ...decision, budget, allowed: false, reason: error.message });
}

export function audit({ throttle }: Using<'throttle'>, { id, service }: Origin, type: string, details: JsonObject) {
  const event = { ...sessionEvent(type, id, { ...details, provider: service.id }), actor: agentPrincipal(id) };
  // Refused side calls are normal. Each type has a cap of its own, so that they do not crowd out the others.
  return throttle.auditRefusal(event, { principal: `${type}:${id}`, kind: 'lease' });
}

/** Outside a transaction, which in a fleet would take the project's one lock. */
function count(supervisor: Using<'store' | 'emit'>, { id, service }: Origin, usage: Omit<BrokerUsage, 'provider'>) {
  const added = supervisor.store.brokerUsage.add(id, { ...usage, provider: service.id });
  return added.catch((error) => supervisor.emit('fault', error));
}
