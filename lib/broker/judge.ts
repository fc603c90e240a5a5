import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { PROVIDERS, type Provider } from '../adapters/providers.ts';
import { usualUpstream } from '../adapters/upstreams.ts';
import { admit, wouldRefuse } from '../admission/evaluate.ts';
import { explainRefusal } from '../admission/explain.ts';
import type { AdmissionDecision, Subject } from '../admission/types.ts';
import type { Variables } from '../common/environment.ts';
import { RefusedError, SupervisorError } from '../common/errors.ts';
import { openPlaceholder } from '../secrets/placeholder.ts';
import { asProviderKey } from '../secrets/provider-key.ts';
import { type BrokerGrant, brokerGrantOf } from '../store/broker-grant.ts';
import type { Supervisor } from '../supervisor/supervisor.ts';
import { APIS } from './apis.ts';
import { type Call, readCall } from './call.ts';
import { recordRefusal, recordWarning } from './records.ts';
import type { Outgoing } from './relay.ts';

export interface Incoming {
  /** The session's id. */
  id: string;
  provider: Provider;
  /** The path and the query below the provider's base URL. */
  target: string;
  request: IncomingMessage;
}

/** A live session whose placeholder was presented, with the keys which that carried. */
type Lessee = BrokerGrant & { subject: Subject; keys: Variables };

/** Placeholder, route, model, admission, and only then the key. Returns what to send, or throws the refusal. */
export async function judgeRequest(supervisor: Supervisor, incoming: Incoming): Promise<Outgoing & Call> {
  const { id, provider, target, request } = incoming;
  const { headers } = request;
  const lessee = await authenticate(supervisor, id, headers);
  let objection: AdmissionDecision | undefined;
  try {
    const { models, body } = await readCall(request, provider, target);
    const { upstream, key } = await destinationOf(supervisor, lessee, provider);
    // A model list calls no model, so only its upstream is new to the rules.
    const decisions = (body ? models : [lessee.subject.model]).map((model) =>
      admit(lessee.gates, { ...lessee.subject, model, endpoint: upstream }),
    );
    objection = decisions.find(({ allowed }) => !allowed) ?? decisions.find(isWarning);
    if (objection?.allowed === false) throw new RefusedError(explainRefusal(lessee.gates, objection).message);
    if (objection) await recordWarning(supervisor, incoming, objection);

    const credentials = key ? APIS[provider].authorize(await key.read(), key.name, headers) : {};
    return { upstream, target, headers, credentials, body, models };
  } catch (error) {
    if (error instanceof SupervisorError) await recordRefusal(supervisor, incoming, error, objection);
    throw error;
  }
}

async function authenticate({ leases }: Supervisor, id: string, headers: IncomingHttpHeaders): Promise<Lessee> {
  const session = await leases.live(id);
  const [broker, subject] = [brokerGrantOf(session), session?.subject];
  if (broker && subject) {
    for (const offered of [
      headers.authorization?.replace(/^Bearer +/i, ''),
      headers['x-api-key'],
      headers['x-goog-api-key'],
    ]) {
      const keys = typeof offered === 'string' && openPlaceholder(offered, broker.seal);
      if (keys) return { ...broker, subject, keys };
    }
  }
  throw new SupervisorError('unauthenticated', "the key is not this session's placeholder, or its lease has ended");
}

async function destinationOf(supervisor: Supervisor, { routes, keys }: Lessee, provider: Provider) {
  const route = routes.find((each) => each.provider === provider);
  if (route === undefined) {
    throw new RefusedError(`the broker has no ${provider} key for this session`, {
      hint: `set and grant \`${PROVIDERS[provider].keyVariable}\``,
    });
  }
  const { upstream, key } = route;
  if (key?.holder !== 'supervisor')
    return { upstream, key: key && { name: key.name, read: () => keys[key.name] ?? '' } };

  // Source and upstream come from one version of the settings, so a new key never goes to the old one's host.
  const { secrets, upstreams } = (await supervisor.policy.access()).settings;
  const source = secrets.get(key.name);
  if (source === undefined) throw new RefusedError(`the operator's settings no longer list \`${key.name}\``);
  const read = async () => asProviderKey(key.name, await supervisor.secrets.read(key.name, source));
  return { upstream: usualUpstream(provider, upstreams), key: { name: key.name, read } };
}

function isWarning(decision: AdmissionDecision): boolean {
  return decision.mode === 'warn' && wouldRefuse(decision);
}
