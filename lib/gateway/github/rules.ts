import { RefusedError } from '../../common/errors.ts';

export const WEB_HOST = 'github.com';
export const API_HOST = 'api.github.com';
export const GITHUB_HOSTS = [WEB_HOST, API_HOST];

/** What one lease may do on GitHub. */
export type GithubRules = {
  /** Each as `owner/name`. */
  repositories: readonly string[];
  /** Lists of patterns, from each profile and each parent that has one. A branch must match every list. */
  push: readonly (readonly string[])[];
  /** Whatever `push` says, the default branch stays where it is. */
  guards_default: boolean;
  pull_requests: boolean;
};

/** The repository as the rules spell it. GitHub ignores the case of names, which are ASCII. */
export function listed({ repositories }: Pick<GithubRules, 'repositories'>, repository: string): string | undefined {
  if (!/^[\w.-]+\/[\w.-]+$/.test(repository)) return undefined;
  return repositories.find((name) => name.toLowerCase() === repository.toLowerCase());
}

export function notListed(repository: string): RefusedError {
  return new RefusedError(`${quoted(repository)} is not one of this agent's repositories`, {
    hint: 'the profile lists them under `github.repositories`',
  });
}

export function notAllowedWrite(what: string): RefusedError {
  return new RefusedError(`${quoted(what)} is refused: an agent can only push, and open and comment on pull requests`);
}

export function requirePullRequests(rules: GithubRules): void {
  if (rules.pull_requests) return;
  throw new RefusedError('this agent may not open or comment on pull requests', {
    hint: 'the profile allows that with `github.pull_requests: true`',
  });
}

export function quoted(text: string): string {
  return `\`${printable(text)}\``;
}

/** Short, and fit for a terminal. */
export function printable(text: string): string {
  return text.slice(0, 200).replace(/\p{C}/gu, '?');
}
