// Judges a GraphQL request with no schema: by the names of its fields, each of which must be known to be safe.
import { type FieldNode, print, valueFromASTUntyped } from 'graphql';
import { RefusedError } from '../../common/errors.ts';
import type { JsonObject } from '../../common/json.ts';
import { isObject } from '../../common/json.ts';
import { readOperation } from './graphql-document.ts';
import { type Zone, zoneBelow } from './graphql-reach.ts';
import { judgeFields } from './rest.ts';
import { type GithubRules, listed, notAllowedWrite, notListed, quoted, requirePullRequests } from './rules.ts';
import { judgeSearch } from './search.ts';

/** An opaque id, which GitHub must say is of one of these types and in a listed repository. */
export type Claim = { id: string; types: readonly string[] };

const MAX_CLAIMS = 20;
/** `on` is the input that holds the id, and `fields` are the others that it may have. */
const MUTATIONS: Record<string, { on: string; type: string; fields: string[] }> = {
  createPullRequest: {
    on: 'repositoryId',
    type: 'Repository',
    fields: ['title', 'body', 'baseRefName', 'headRefName', 'draft', 'maintainerCanModify'],
  },
  addComment: { on: 'subjectId', type: 'PullRequest', fields: ['body'] },
  addPullRequestReviewThreadReply: {
    on: 'pullRequestReviewThreadId',
    type: 'PullRequestReviewThread',
    fields: ['body'],
  },
  addPullRequestReview: {
    on: 'pullRequestId',
    type: 'PullRequest',
    fields: ['body', 'event', 'commitOID', 'comments', 'threads'],
  },
};

/** `body` is what was judged, written anew, so that no other parser can read something else in it. */
export function judgeGraphql(rules: GithubRules, request: JsonObject): { body: JsonObject; claims: Claim[] } {
  const { document, kind, variables, walk } = readOperation(request);
  const judge = kind === 'query' ? judgeRead : judgeMutation;
  const claims: Claim[] = [];
  walk<Zone>('root', (field, zone) => {
    const name = field.name.value;
    if (zone === 'root' && name !== '__typename') claims.push(...judge(rules, name, argumentsOf(field, variables)));
    return zoneBelow(field, zone);
  });
  if (claims.length > MAX_CLAIMS) throw new RefusedError(`a request may name at most ${MAX_CLAIMS} ids`);
  return { body: { query: print(document), variables }, claims };
}

function judgeRead(rules: GithubRules, name: string, given: JsonObject): Claim[] {
  if (name === 'node') return [claim(given.id, ['Repository', 'PullRequest', 'Issue'])];
  if (name === 'search') judgeSearch(rules, given);
  if (name === 'repository') {
    const repository = [given.owner, given.name].map((part) => (typeof part === 'string' ? part : '')).join('/');
    if (!listed(rules, repository)) throw notListed(repository);
  }
  if (['search', 'repository', 'viewer', 'rateLimit', '__type', '__schema'].includes(name)) return [];
  throw new RefusedError(`${quoted(name)} could read beyond this agent's repositories`);
}

function judgeMutation(rules: GithubRules, name: string, { input }: JsonObject): Claim[] {
  const mutation = Object.hasOwn(MUTATIONS, name) && MUTATIONS[name];
  if (!mutation || !isObject(input)) throw notAllowedWrite(name);
  requirePullRequests(rules);
  judgeFields([mutation.on, 'clientMutationId', ...mutation.fields], input);
  return [claim(input[mutation.on], [mutation.type])];
}

function claim(id: unknown, types: readonly string[]): Claim {
  if (typeof id !== 'string') throw new RefusedError('an id is missing, or is not a string');
  return { id, types };
}

function argumentsOf(field: FieldNode, variables: JsonObject): JsonObject {
  const entries = field.arguments?.map(({ name, value }) => [name.value, valueFromASTUntyped(value, variables)]);
  return Object.fromEntries(entries ?? []);
}
