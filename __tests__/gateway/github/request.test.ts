import { expect, test } from '@jest/globals';
import { operationOf, tokensOffered } from '../../../lib/gateway/github/request.ts';

const RULES = { repositories: ['acme/pay'], pull_requests: true };

function operation(line, { isOurs = true, ...rules } = {}) {
  const [, method, host, target] = /^(\w+) ([^/]+)(.*)$/.exec(line);
  return operationOf({ ...RULES, ...rules }, { method, target, headers: { host: [host] } }, isOurs);
}

test.each([
  'GET github.com/acme/pay/info/refs?service=git-upload-pack',
  'POST GitHub.com:443/ACME/Pay.git/git-upload-pack',
  'POST github.com/acme/pay.git/info/lfs/objects/batch',
  'GET api.github.com/repos/acme/pay',
  'GET api.github.com/repos/acme/pay/branches/agent%2Ffix?per_page=1',
  'GET api.github.com/repos/acme/pay/compare/main...agent/fix',
  'HEAD api.github.com/repos/acme/pay/contents/.github/100%25.md',
  'GET api.github.com/user',
  'GET api.github.com/search/issues?page=1&per_page=30&q=%28+fix+%29+repo%3Aacme%2Fpay+type%3Apr',
])('%s gets the token, if it came with the placeholder', (line) => {
  expect([true, false].map((isOurs) => operation(line, { isOurs }).withToken)).toEqual([true, false]);
});

test.each([
  ...['acme/pay2', 'acme/pay.wiki.git', 'acme/pay.git.git', 'acme/p%61y', 'acme%2Fpay/x', 'x/acme/pay'].map(
    (name) => `GET github.com/${name}/info/refs?service=git-upload-pack`,
  ),
  'GET github.com/acme/pay/info/refs?service=git-upload-pack&service=git-receive-pack',
  'GET github.com/acme/pay/settings',
  ...['repos/acme/pay.git', 'repos/acme/pay;x/', 'repos/acme/pay%2Fx', 'repositories/1', 'user/repos', 'graphql'].map(
    (path) => `GET api.github.com/${path}`,
  ),
  'GET api.github.com/search/code?q=/repos/acme/pay',
  ...[
    'fix',
    'repo:acme/secret',
    'repo:acme/pay+OR+x',
    'repo:acme/pay&q=x',
    'repo:acme/pay&q[]=x',
    'repo:acme/pay&page=1;q=x',
  ].map((words) => `GET api.github.com/search/issues?q=${words}`),
])('%s is read without the token', (line) => {
  expect(operation(line)).toMatchObject({ kind: 'read', withToken: false });
});

test.each(
  ['../secret', '%2e%2E/secret', '..%2fsecret', '%252e%252e/secret', '..;/secret', '..%20/secret', '..', './x'].concat([
    '/x',
    '..\\secret',
    '..%5Csecret',
    'x%00',
    'x%0d%0a',
    'x#/y',
    'é',
    '%c0%ae%c0%ae/secret',
  ]),
)('the path %s below a repository is refused', (path) => {
  expect(() => operation(`GET api.github.com/repos/acme/pay/${path}`)).toThrow(/cannot tell for certain|not UTF-8/);
});

test.each([
  ['GET gist.github.com/x', 'leads only to'],
  ['GET github.com:8443/x', 'leads only to'],
  ['GET api.github.com/user?a=1&%61ccess_token=x', 'neither a token'],
  ['GET api.github.com/repos/acme/pay?_method=DELETE', 'neither a token'],
  ['GET github.com/acme/secret/info/refs?service=git-receive-pack', 'not one of'],
  ['POST github.com/acme/secret.git/git-receive-pack', 'not one of'],
  ['POST api.github.com/repos/acme/secret/pulls', 'not one of'],
  ...[
    'POST github.com/acme/pay/git-receive-pack/',
    'POST github.com/acme/pay/git-receive-p%61ck',
    'POST github.com/acme/pay/git-upload-pack?service=git-receive-pack',
    'POST github.com/login/device/code',
    'POST api.github.com/gists',
    'POST api.github.com/graphql?query=x',
    'PUT api.github.com/repos/acme/pay/pulls/2/merge',
    'PUT api.github.com/repos/acme/pay/contents/x',
    'PATCH api.github.com/repos/acme/pay/pulls/2',
    'DELETE api.github.com/repos/acme/pay/git/refs/heads/agent/old',
    ...['merges', 'git/refs', 'issues', 'forks', 'dispatches', 'pulls/2/reviews/1/events'].map(
      (path) => `POST api.github.com/repos/acme/pay/${path}`,
    ),
  ].map((line) => [line, 'is refused']),
])('%s: %s', (line, message) => {
  expect(() => operation(line)).toThrow(message);
});

test('a write needs the placeholder, and leave from the profile', () => {
  const open = 'POST api.github.com/repos/acme/pay/pulls';
  expect(operation(open).kind).toBe('write');
  expect(() => operation(open, { pull_requests: false })).toThrow('may not open or comment');
  for (const line of [open, 'POST api.github.com/graphql', 'POST github.com/acme/pay/git-receive-pack']) {
    expect(() => operation(line, { isOurs: false })).toThrow('has none');
  }
});

test('a token is found in each form that GitHub takes', () => {
  const basic = ['user:T', 'T:', 'T:x-oauth-basic'].map((pair) => `Basic ${btoa(pair)}`);
  const authorization = ['token T', 'BEARER T', ...basic, 'Digest T'];
  expect(tokensOffered({ headers: { authorization } })).toEqual(['T', 'T', 'T', 'T', 'T', 'Digest T']);
});
