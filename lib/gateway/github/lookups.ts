// What only GitHub can say about a request. Nothing is remembered, since a default branch or an owner can change.
import { RefusedError, SupervisorError } from '../../common/errors.ts';
import type { JsonObject } from '../../common/json.ts';
import { isObject } from '../../common/json.ts';
import { readJson } from './bodies.ts';
import type { Claim } from './graphql.ts';
import { type GithubRules, listed } from './rules.ts';
import type { Upstream } from './upstream.ts';

export type Asker = { api: Upstream; token: string; signal: AbortSignal };

const WHOSE = `query($id: ID!) { node(id: $id) { __typename
  ... on Repository { nameWithOwner }
  ... on PullRequest { repository { nameWithOwner } }
  ... on PullRequestReviewThread { repository { nameWithOwner } }
  ... on Issue { repository { nameWithOwner } } } }`;

export async function defaultBranchOf(asker: Asker, repository: string): Promise<string | undefined> {
  const { default_branch } = await ask(asker, `/repos/${repository}`);
  return typeof default_branch === 'string' ? default_branch : undefined;
}

export async function requirePullRequest(asker: Asker, repository: string, number: string): Promise<void> {
  const issue = await ask(asker, `/repos/${repository}/issues/${number}`);
  if (!issue.pull_request) throw new RefusedError('an agent may comment on pull requests, and this is not one');
}

export async function requireClaim(asker: Asker, rules: GithubRules, { id, types }: Claim): Promise<void> {
  const { data } = await ask(asker, '/graphql', { query: WHOSE, variables: { id } });
  const node = isObject(data) && isObject(data.node) ? data.node : {};
  const { nameWithOwner } = isObject(node.repository) ? node.repository : node;
  if (types.includes(String(node.__typename)) && listed(rules, String(nameWithOwner))) return;
  throw new RefusedError(`the id is not that of a ${types.join(' or ')} among this agent's repositories`);
}

async function ask({ api, token, signal }: Asker, target: string, body?: JsonObject): Promise<JsonObject> {
  const answer = await api.send({
    method: body ? 'POST' : 'GET',
    target,
    headers: {
      authorization: `token ${token}`,
      'user-agent': 'bernstein-supervisor',
      'content-type': 'application/json',
    },
    body: body && Buffer.from(JSON.stringify(body)),
    signal,
  });
  try {
    if (answer.statusCode === 200) return await readJson(answer);
    const why = `GitHub answers ${answer.statusCode} for \`${target}\``;
    throw new SupervisorError('unavailable', `cannot judge this: ${why}`);
  } finally {
    answer.resume();
  }
}
