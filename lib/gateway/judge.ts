import type { IncomingMessage } from 'node:http';
import { RefusedError, SupervisorError } from '../common/errors.ts';
import { PROVIDERS } from '../rules/adapters/providers.ts';
import { usualUpstream } from '../rules/adapters/upstreams.ts';
import { admit, isWarning } from '../rules/admission/evaluate.ts';
import { explainRefusal } from '../rules/admission/explain.ts';
import type { AdmissionDecision } from '../rules/admission/types.ts';
import type { Using } from '../sessions/supervisor.ts';
import type { Share } from './allowance.ts';
import type { Lessee } from './lessees.ts';
import { BudgetSpent, type Meter, type Tab } from './meter/meter.ts';
import { asProviderKey } from './placeholder.ts';
import { audit, recordRefusal } from './records.ts';
import type { Outgoing } from './relay.ts';
import { type ModelRequest, readRequest } from './request.ts';
import type { Service } from './services.ts';

interface Incoming {
  /** The session's id. */
  id: string;
  service: Service;
  /** The path and the query below the provider's base URL. */
  target: string;
  request: IncomingMessage;
  lessee: Lessee;
  share: Share;
  hasGone(): boolean;
}

/** Path, model, admission, only then the key, and last the budget. Returns what to send, or throws the refusal. */
export async function judgeRequest(
  supervisor: Using<'policy' | 'store' | 'secrets' | 'throttle' | 'emit'>,
  meter: Meter,
  incoming: Incoming,
): Promise<Outgoing & Pick<ModelRequest, 'models'> & { tab?: Tab }> {
  const { service, target, request, lessee, share, hasGone } = incoming;
  const { headers } = request;
  let objection: AdmissionDecision | undefined;
  let model: string | undefined;
  try {
    const { models, body, paid } = await readRequest(request, service, target, share);
    [model] = models;
    const { upstream, key } = await destinationOf(supervisor, lessee, service);
    // A model list calls no model, so only its upstream is new to the rules.
    const decisions = (body ? models : [lessee.subject.model]).map((each) =>
      admit(lessee.gates, { ...lessee.subject, model: each, endpoint: upstream }),
    );
    objection = decisions.find(({ allowed }) => !allowed) ?? decisions.find(isWarning);
    if (objection?.allowed === false) throw new RefusedError(explainRefusal(lessee.gates, objection).message);
    // `warn` mode lets it through.
    if (objection) await audit(supervisor, incoming, 'broker_warning', objection);

    const secret = (await key?.read()) ?? '';
    const credentials = key ? service.authorize(secret, key.name, headers) : {};
    const tab = paid && (await meter.open(lessee.spender, { ...paid, provider: service.id, upstream }, hasGone));
    return { upstream, target, headers, credentials, secret, body, models, tab };
  } catch (error) {
    const budget = error instanceof BudgetSpent ? error.budget : undefined;
    if (error instanceof SupervisorError)
      await recordRefusal(supervisor, incoming, error, { decision: objection, model, budget });
    throw error;
  }
}

async function destinationOf(supervisor: Using<'policy' | 'secrets'>, { routes, keys }: Lessee, service: Service) {
  const destination = routes.find((each) => each.provider === service.id);
  if (destination === undefined) {
    throw new RefusedError(`the broker has no ${service.id} key for this session`, {
      hint: `set and grant \`${PROVIDERS[service.id].keyVariable}\``,
    });
  }
  const { upstream, key } = destination;
  if (key?.holder !== 'supervisor')
    return { upstream, key: key && { name: key.name, read: () => keys[key.name] ?? '' } };

  // Source and upstream come from one version of the settings, so a new key never goes to the old one's host.
  const { secrets, upstreams } = (await supervisor.policy.access()).settings;
  const source = secrets.get(key.name);
  if (source === undefined) throw new RefusedError(`the operator's settings no longer list \`${key.name}\``);
  const read = async () => asProviderKey(key.name, await supervisor.secrets.read(key.name, source));
  return { upstream: usualUpstream(service.id, upstreams), key: { name: key.name, read } };
}
