import { asSupervisorError, RefusedError, type SupervisorError, UsageError } from '../common/errors.ts';
import { isObject } from '../common/json.ts';
import { maskTokens } from '../common/mask-tokens.ts';
import type { Location } from '../policy/location.ts';
import type { NamedFiles } from '../protocol/call.ts';
import { type Fields, matchRoute, requirementOf } from '../protocol/match.ts';
import { Access, authenticate } from '../sessions/access.ts';
import type { Caller } from '../sessions/services.ts';
import { gather } from './answer.ts';
import type { Api, Listener } from './handler.ts';
import { HANDLERS } from './handlers/index.ts';
import type { Load } from './load.ts';

export const MAX_BODY_BYTES = 512 * 1024;
const MAX_LAUNCH_BYTES = 4 * 1024 * 1024;

export interface ApiRequest {
  method: string;
  /** The path and the query, as sent. */
  url: string;
  token: string | undefined;
  listener: Listener;
  named?: NamedFiles;
  signal: AbortSignal;
  /** Absent for a caller in this process. */
  load?: Load;
  /** Called only once the caller is known. */
  body(maxBytes: number): Promise<unknown>;
}

/** For a caller in this process, which takes its answer whole. */
export async function dispatch(api: Api, request: ApiRequest): Promise<unknown> {
  return gather(await dispatchLazily(api, request));
}

/** The one way in: identify the caller, find the row, check its permission, and only then run its handler. */
export async function dispatchLazily(api: Api, request: ApiRequest): Promise<unknown> {
  const { supervisor } = api;
  const [path = '', query] = request.url.split(/\?(.*)/s);
  let caller: Caller | undefined;
  let isAudited = true;
  try {
    caller = await identify(api, request);
    const { name, route, params } = matchRoute(request.method, path);
    const sent =
      route.method === 'GET'
        ? fieldsOfQuery(query)
        : await request.body(route.launches ? MAX_LAUNCH_BYTES : MAX_BODY_BYTES);
    const fields = { ...asFields(sent), ...params };

    // A slow body must not keep a token that has been revoked meanwhile.
    if (route.method !== 'GET' && caller.kind !== 'operator') caller = await authenticate(supervisor, request.token);
    const access = await Access.of(supervisor, caller);
    const requirement = (values: Fields, row = route) =>
      requirementOf(row, { ...values, project: access.policy.project, machine: supervisor.machine });
    if (route.rule === 'operator' && caller.kind !== 'operator') {
      const why = route.launches
        ? "use --detach, since it runs a command as the supervisor's user"
        : `call ${route.method} ${route.path}`;
      throw new RefusedError(`only the operator may ${why}`);
    }
    if (route.rule !== 'each') access.require(requirement(fields));
    if (route.rule === 'runner' && caller.kind !== 'runner')
      throw new RefusedError("only a session's runner may do this");
    requireSameFiles(supervisor.location, request.named);

    isAudited = !route.launches; // The pipeline records its own refusals.
    const { listener, signal } = request;
    const parent = { ...route, resource: route.resource.replace(/\/\{\w+\}$/, '') };
    const permitted = () => access.beneath(requirement({}, parent));
    return await HANDLERS[name].run({ ...api, access, listener, signal, permitted }, fields);
  } catch (error) {
    if (isAudited) await auditIfRefusal(api, caller, `${request.method} ${path}`, asSupervisorError(error));
    throw error;
  }
}

/** Who is asking. An agent holds its lease and its sub-agents' runner tokens, and only those are counted. */
export async function identify(
  { supervisor }: Api,
  { token, listener, load }: Pick<ApiRequest, 'token' | 'listener' | 'load'>,
): Promise<Caller> {
  const caller = await authenticate(supervisor, token);
  const { kind, principal, session } = caller;
  if (session && (kind === 'lease' || session.tether === 'parent')) {
    await supervisor.throttle.countRequest(caller);
    load?.countAgainst(principal, await supervisor.store.sessions.rootOf(session));
  } else if (listener === 'agents') throw new RefusedError("the agents' port accepts lease tokens only");
  return caller;
}

export async function auditIfRefusal(
  { supervisor }: Api,
  caller: Caller | undefined,
  route: string,
  error: SupervisorError,
): Promise<void> {
  if (error.code !== 'refused' && error.code !== 'unauthenticated') return;
  const event = {
    event_type: 'acl_refusal',
    actor: caller?.principal ?? 'anonymous',
    resource_type: 'route',
    resource_id: maskTokens(route).slice(0, 200),
    details: { reason: error.message.slice(0, 500) },
  };
  await supervisor.throttle.auditRefusal(event, caller);
}

function requireSameFiles(
  { settingsPath, credentialPolicyPath }: Location,
  { config, credentialPolicy }: NamedFiles = {},
): void {
  const hint = 'leave it out, or restart the supervisor with it';
  if (config !== undefined && config !== settingsPath) {
    throw new RefusedError(`the running supervisor uses the settings in ${settingsPath}, not ${config}`, { hint });
  }
  if (credentialPolicy !== undefined && credentialPolicy !== credentialPolicyPath) {
    throw new RefusedError(
      `the running supervisor was not started with BERNSTEIN_CREDENTIAL_POLICY_PATH=${credentialPolicy}`,
      { hint },
    );
  }
}

/** A repeated name is refused, since a proxy in front might have judged the other value. */
function fieldsOfQuery(query: string | undefined): Fields {
  const pairs = [...new URLSearchParams(query)];
  const fields = Object.fromEntries(pairs);
  if (Object.keys(fields).length < pairs.length) throw new UsageError('the query repeats a name');
  return fields;
}

function asFields(body: unknown): Fields {
  if (isObject(body)) return body;
  throw new UsageError('the body must be a JSON object');
}
