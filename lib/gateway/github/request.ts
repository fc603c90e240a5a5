// Judges a request by its method, address and headers. What its body must show depends on the operation.
import { RefusedError } from '../../common/errors.ts';
import { type RestWrite, restWriteAt } from './rest.ts';
import {
  API_HOST,
  type GithubRules,
  listed,
  notAllowedWrite,
  notListed,
  quoted,
  requirePullRequests,
  WEB_HOST,
} from './rules.ts';
import { isConfinedSearch } from './search.ts';

export type Head = { method: string; target: string; headers: NodeJS.Dict<string[]> };

export type Operation =
  /** `repository` is the one that the address names, if any. */
  | { kind: 'read' | 'fetch' | 'large-files'; withToken: boolean; repository?: string }
  | { kind: 'push'; repository: string }
  | { kind: 'graphql' }
  | { kind: 'write'; repository: string; write: RestWrite };

const IN_REPOSITORY = { web: /^\/([\w.-]+\/[\w.-]+?)(?:\.git)?(\/.*)$/, api: /^\/repos\/([\w.-]+\/[\w.-]+)(\/.*)?$/ };
/** These say who the token is and what it has left. */
const ABOUT_THE_TOKEN = ['/', '/user', '/rate_limit', '/meta'];
const RESERVED_PARAMETER = /(?:^|[&;])[\s+[\]]*(?:access_token|oauth_token|client_id|client_secret|_method)\b/i;

/** `isOurs` says that the request came with a placeholder. */
export function operationOf(rules: GithubRules, head: Head, isOurs: boolean): Operation {
  const host = hostOf(head);
  const { path, query } = addressOf(head.target);
  const isRead = head.method === 'GET' || head.method === 'HEAD';
  if (!isRead && (head.method !== 'POST' || query !== '')) throw notAllowedWrite(`${head.method} ${path}`);
  const operation =
    host === API_HOST ? apiOperation(rules, isRead, path, query) : webOperation(rules, isRead, path, query);
  if ('withToken' in operation) return { ...operation, withToken: operation.withToken && isOurs };
  if (!isOurs) throw new RefusedError("this request needs the agent's GitHub token, and has none");
  return operation;
}

export function hostOf({ headers }: Head): typeof WEB_HOST | typeof API_HOST {
  const host = headers.host?.join().toLowerCase().replace(/:443$/, '');
  if (host === WEB_HOST || host === API_HOST) return host;
  throw new RefusedError(`this connection leads only to ${WEB_HOST} and ${API_HOST}`);
}

/** The tokens that a request offers, in each form that GitHub takes. An unknown form is offered whole. */
export function tokensOffered({ headers }: Head): string[] {
  return (headers.authorization ?? []).map((header) => {
    const [, scheme, value = header] = /^(token|bearer|basic) +(\S+)$/i.exec(header) ?? [];
    if (scheme?.toLowerCase() !== 'basic') return value;
    const [, user = '', password] = /^([^:]*):(.*)$/s.exec(Buffer.from(value, 'base64').toString()) ?? [];
    return password && password !== 'x-oauth-basic' ? password : user;
  });
}

/** Refuses an address that some server on the way could take for another. */
function addressOf(target: string): { path: string; query: string } {
  const [, path = '', query = ''] = /^(\/[^?#]*)(?:\?([^#]*))?$/.exec(target) ?? [];
  const plain = decoded(path);
  const isOdd = /\/\/|\\|\/\.{1,2}\s*(?:[/;?#]|$)|%(?:2[ef5]|5c)|\p{Cc}/iu.test(plain);
  if (path === '' || isOdd || /[^!-~]/.test(target)) {
    throw new RefusedError(`cannot tell for certain where ${quoted(path)} leads`);
  }
  if (RESERVED_PARAMETER.test(decoded(query))) throw new RefusedError('a query may hold neither a token nor a method');
  return { path, query };
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text.replace(/%(?![0-9a-f]{2})/gi, '%25'));
  } catch {
    throw new RefusedError('the address is not UTF-8');
  }
}

function webOperation(rules: GithubRules, isRead: boolean, path: string, query: string): Operation {
  const [, repository = '', below] = IN_REPOSITORY.web.exec(path) ?? [];
  const known = listed(rules, repository);
  const withToken = known !== undefined;
  const service = isRead ? below === '/info/refs' && /^service=(git-\w+-pack)$/.exec(query)?.[1] : below?.slice(1);
  if (service === 'git-upload-pack') return { kind: isRead ? 'read' : 'fetch', withToken, repository };
  if (service === 'git-receive-pack') {
    if (!known) throw notListed(repository);
    return isRead ? { kind: 'read', withToken, repository } : { kind: 'push', repository: known };
  }
  if (service === 'info/lfs/objects/batch') return { kind: 'large-files', withToken, repository };
  if (isRead) return { kind: 'read', withToken: false };
  throw notAllowedWrite(`POST ${path}`);
}

function apiOperation(rules: GithubRules, isRead: boolean, path: string, query: string): Operation {
  const [, repository, below = ''] = IN_REPOSITORY.api.exec(path) ?? [];
  const known = repository && listed(rules, repository);
  if (isRead) {
    const withToken = Boolean(known) || ABOUT_THE_TOKEN.includes(path) || isConfinedSearch(rules, path, query);
    return { kind: 'read', withToken, repository };
  }
  if (path === '/graphql') return { kind: 'graphql' };
  const write = restWriteAt(below);
  if (!write || !repository) throw notAllowedWrite(`POST ${path}`);
  if (!known) throw notListed(repository);
  requirePullRequests(rules);
  return { kind: 'write', repository: known, write };
}
