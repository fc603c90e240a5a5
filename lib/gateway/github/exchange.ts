// One request, from the agent to GitHub and back: judge it, add the token where it belongs, relay it.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { asSupervisorError, RefusedError, SupervisorError } from '../../common/errors.ts';
import type { JsonObject } from '../../common/json.ts';
import { hidingCloneTokens, passBack, sendOwn } from './answers.ts';
import { readCommands, readJson } from './bodies.ts';
import { type Asker, defaultBranchOf, requireClaim, requirePullRequest } from './lookups.ts';
import { judgePush, MAX_REFS, type RefusedRef, refusalReport, type Update } from './push.ts';
import { type Head, hostOf, type Operation, operationOf, tokensOffered } from './request.ts';
import { judgeFields, judgeLargeFiles } from './rest.ts';
import { API_HOST, type GithubRules, listed, notListed, printable } from './rules.ts';
import type { Outgoing, Upstream } from './upstream.ts';

type Refusal = { reason: string; repository?: string; refs?: RefusedRef[] };

export type GithubEvent =
  { type: 'github_push'; repository: string; updates: Update[] } | ({ type: 'github_refusal' } & Refusal);

/** The agent, or the sub-agent, whose placeholder a request came with. */
export type Holder = { session: string; rules: GithubRules; token: string };

export interface Lease {
  /** Asked for each request, since a token can rotate and a lease can end. Rejects all but a live placeholder. */
  holderOf(offered: string): Promise<Holder>;
  /** A push waits for its record, and goes no further without one. `session` is absent if no holder is known. */
  record(event: GithubEvent, session?: string): Promise<void>;
}

interface Arrival {
  lease: Lease;
  web: Upstream;
  api: Upstream;
  request: IncomingMessage;
  response: ServerResponse;
  signal: AbortSignal;
}

type Exchange = Arrival & { rules: GithubRules; session?: string };
type Content = Pick<Outgoing, 'headers' | 'body' | 'rest'>;

/** No other header goes on: it could be a credential, or change the method or the address. */
const SENT_ON =
  /^(?:accept|user-agent|git-protocol|if-none-match|if-modified-since|x-github-api-version|graphql-features|time-zone)$/;
const OF_A_STREAM = /^content-(?:type|length|encoding)$/;
const A_REPOSITORY = /^\/repos\/[^/]+\/[^/?]+\/?(?:\?|$)/;
const NOBODY = { rules: { repositories: [], push: [[]], guards_default: true, pull_requests: false }, token: '' };
const PUSH_RESULT = 'application/x-git-receive-pack-result';

export async function exchange(arrival: Arrival): Promise<void> {
  const { lease, request, api, signal } = arrival;
  const head = { method: request.method ?? '', target: request.url ?? '', headers: request.headersDistinct };
  let holder: Holder | undefined;
  try {
    const [offered, ...others] = tokensOffered(head);
    if (others.length > 0) throw new RefusedError('a request may have only one token');
    holder = offered === undefined ? undefined : await lease.holderOf(offered);
    const { token, ...rights } = holder ?? NOBODY;
    const context = { ...arrival, ...rights };
    const operation = operationOf(rights.rules, head, holder !== undefined);
    const content = await judgeContent(context, operation, { api, token, signal });
    if (content)
      await forward(context, head, operation, content, 'withToken' in operation && !operation.withToken ? '' : token);
  } catch (error) {
    const { code, message } = asSupervisorError(error);
    if (code === 'refused') await recordRefusal(lease, holder?.session, { reason: message });
    throw error;
  }
}

/** What may be sent on, or nothing if the request has been answered here. */
async function judgeContent(context: Exchange, operation: Operation, asker: Asker): Promise<Content | undefined> {
  const { rules, request } = context;
  if (operation.kind === 'read') return { headers: {} };
  if (operation.kind === 'fetch') return { headers: headersOf(request, OF_A_STREAM), rest: request };
  if (operation.kind === 'push') return judgeCommands(context, operation.repository, asker);
  const given = await readJson(request);
  if (operation.kind === 'graphql') {
    const { judgeGraphql } = await import('./graphql.ts');
    const { body, claims } = judgeGraphql(rules, given);
    for (const claim of claims) await requireClaim(asker, rules, claim);
    return asJson(body);
  }
  if (operation.kind === 'write') {
    judgeFields(operation.write.fields, given);
    if (operation.write.issue) await requirePullRequest(asker, operation.repository, operation.write.issue);
    return asJson(given);
  }
  judgeLargeFiles(given);
  return asJson(given, 'application/vnd.git-lfs+json');
}

async function judgeCommands(context: Exchange, repository: string, asker: Asker): Promise<Content | undefined> {
  const { lease, rules, session, request, response } = context;
  const push = await readCommands(request);
  // Before a large push, git tries its credentials with an empty one.
  if (push.updates.length === 0) return void (await sendOwn(request, response, 200, PUSH_RESULT, ''));
  let refs: RefusedRef[];
  try {
    refs = judgePush(rules, push.updates, rules.guards_default ? await defaultBranchOf(asker, repository) : undefined);
    if (refs.length === 0) await lease.record({ type: 'github_push', repository, updates: push.updates }, session);
  } catch (error) {
    // Of any other answer to a push, git shows only the status.
    const reason = printable(asSupervisorError(error).message);
    refs = push.updates.map(({ ref }) => ({ ref, reason }));
  }
  if (refs[0]) {
    await recordRefusal(lease, session, { reason: refs[0].reason, repository, refs: refs.slice(0, MAX_REFS) });
    return void (await sendOwn(request, response, 200, PUSH_RESULT, refusalReport(push, refs)));
  }
  return { headers: headersOf(request, OF_A_STREAM), body: push.start, rest: request };
}

async function forward(
  context: Exchange,
  head: Head,
  operation: Operation,
  content: Content,
  token: string,
): Promise<void> {
  const { rules, request, response, signal } = context;
  const isApi = hostOf(head) === API_HOST;
  const basic = Buffer.from(`x-access-token:${token}`).toString('base64');
  const credentials = token && { authorization: isApi ? `token ${token}` : `Basic ${basic}` };
  const headers = { ...headersOf(request, SENT_ON), ...content.headers, ...credentials };
  const answer = await (isApi ? context.api : context.web).send({ ...head, ...content, headers, signal });
  const repository = 'repository' in operation ? operation.repository : undefined;
  try {
    if (answer.statusCode === 401 && !isApi) {
      if (repository && !listed(rules, repository)) throw notListed(repository);
      throw new SupervisorError('unauthenticated', token ? 'GitHub does not take the token' : 'GitHub wants a token');
    }
    // GitHub names the next page by the repository's number, which no rule lists.
    const { link } = answer.headers;
    if (repository && link) answer.headers.link = String(link).replace(/\/repositories\/\d+/g, `/repos/${repository}`);
    const filters = isApi && token && A_REPOSITORY.test(head.target) ? [hidingCloneTokens()] : [];
    await passBack(answer, response, token ? [token, ...(isApi ? [] : [basic])] : [], filters);
  } finally {
    answer.destroy();
  }
}

/** The refusal stands whether or not it can be recorded. */
function recordRefusal(lease: Lease, session: string | undefined, details: Refusal): Promise<void> {
  return lease.record({ type: 'github_refusal', ...details }, session).catch(() => {});
}

/** Written anew, so that GitHub reads exactly what was judged. */
function asJson(value: JsonObject, type = 'application/json'): Content {
  return { headers: { 'content-type': type }, body: Buffer.from(JSON.stringify(value)) };
}

function headersOf({ headers }: IncomingMessage, names: RegExp): Outgoing['headers'] {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => names.test(name)));
}
