// Brokered GitHub's part in a launch: whether there is a gateway, what it allows, and what the agent gets for its token.

import { randomBytes } from 'node:crypto';
import type { Variables } from '../common/environment.ts';
import { RefusedError } from '../common/errors.ts';
import { type GithubGrant, githubGrantOf } from '../gateway/github/grant.ts';
import { API_HOST, type GithubRules, listed, WEB_HOST } from '../gateway/github/rules.ts';
import { gitParameters, TRUST_VARIABLES } from '../gateway/github/variables.ts';
import { containsKey } from '../gateway/grant.ts';
import { asProviderKey } from '../gateway/placeholder.ts';
import type { Github } from '../policy/profile/github.ts';
import type { Settings } from '../policy/types.ts';
import { type Entry, entriesOf } from '../rules/credentials/scrub.ts';
import { GITHUB_TOKENS, PUSH_KEYS } from '../rules/credentials/variables.ts';
import { SHOWN } from '../sandbox/scratch.ts';
import { sha256 } from '../system/sha256.ts';
import type { Spawn } from './spawn.ts';
import type { Described } from './subject.ts';

type Key = { name: string; holder?: 'caller' | 'supervisor' };

/** `tokens` are the granted ones that have a value. With none, there is only the ssh-agent to withhold. */
export type GithubChoice = { tokens: readonly Key[] };

/** What the runner needs in order to be the gateway. */
export type GithubPlan = {
  /** The caller's. One from a secret source is fetched for each request. */
  token?: string;
  upstreams: { github: string; github_api: string };
  /** The files that the agent's trust variables would have named. */
  trusted: Variables;
};

interface Supplies {
  /** The agent's variables so far, with the real tokens. */
  variables: Variables;
  remotes: readonly string[];
  upstreams: Settings['upstreams'];
}

type Brokered = { entries: Entry[]; grant?: GithubGrant; plan?: GithubPlan };

/** Nothing, where the agent gets its keys as they are. A `github` block that would then bind nobody refuses the launch. */
export function chooseGithub(
  { request, parent }: Spawn,
  { profile, command }: Described,
  keys: readonly Key[],
): GithubChoice | undefined {
  const held = keys.filter(({ name, holder }) => holder === 'supervisor' || (holder && request.env[name]));
  const tokens = GITHUB_TOKENS.flatMap((name) => held.filter((key) => key.name === name));
  const { demandedBy, isWanted } = profile.github;
  if (githubGrantOf(parent)) return { tokens };
  if (profile.sandbox?.isIsolated) {
    // Copilot's GitHub token is its model key too.
    const isBrokered = (isWanted || profile.broker) && tokens.length > 0 && !command.usualKeys.includes('GH_TOKEN');
    return isBrokered || demandedBy !== undefined ? { tokens } : undefined;
  }
  const unbound = held.find(({ name }) => PUSH_KEYS.includes(name));
  if (demandedBy === undefined || unbound === undefined) return undefined;
  throw new RefusedError(`this launch has \`github\` rules, and nothing would hold \`${unbound.name}\` to them`, {
    at: demandedBy,
    hint: 'they need a sandbox that controls egress, such as `sandbox: {backend: auto}`; or leave the key out with --key',
  });
}

/** Takes every GitHub token out of the agent's variables, under whatever name, and puts a placeholder in its place. */
export function throughGateway(
  { request, parent }: Spawn,
  github: Github,
  { tokens }: GithubChoice,
  supplies: Supplies,
): Brokered {
  const { variables, remotes, upstreams } = supplies;
  const parents = githubGrantOf(parent);
  const [key] = tokens;
  const ssh = 'SSH_AUTH_SOCK' in variables ? [{ name: 'SSH_AUTH_SOCK', reason: 'it could push to any branch' }] : [];
  if (key === undefined && parents === undefined) return { entries: ssh };

  const holdsToken = containsKey(GITHUB_TOKENS.flatMap((name) => [request.env[name], variables[name]]));
  const copies = Object.keys(variables).filter((name) => holdsToken(variables[name] ?? ''));
  const rules = rulesOf(github, parents?.rules, remotes);
  const placeholder = key && `bsp_${randomBytes(30).toString('base64url')}`;
  const reason = `a placeholder, for ${rules.repositories.join(', ') || 'no repository'}`;
  const before = copies.includes('GIT_CONFIG_PARAMETERS') ? undefined : variables.GIT_CONFIG_PARAMETERS;
  const settings = {
    // A backend may have shown the parent these files elsewhere.
    ...Object.fromEntries(
      TRUST_VARIABLES.map((name) => [name, (parents && request.env[name]) || `${SHOWN}/${name}.pem`]),
    ),
    GIT_CONFIG_PARAMETERS: gitParameters(before, placeholder),
  };
  const entries = [
    ...ssh,
    ...copies.map((name) => ({ name, reason: 'it holds a GitHub token, which is brokered' })),
    ...tokens.map(({ name }) => ({ name, value: placeholder, reason, isKey: true })),
    ...entriesOf(settings, 'set for the GitHub gateway'),
  ];
  const grant = { rules, digest: placeholder && sha256(placeholder) };
  if (key === undefined || parents) return { entries, grant };

  const token = asProviderKey(key.name, variables[key.name]);
  const isCallers = key.holder === 'caller';
  return {
    entries,
    grant: { ...grant, gateway: isCallers ? {} : { secret: key.name } },
    plan: {
      token: isCallers ? token : undefined,
      upstreams: {
        github: upstreams.github ?? `https://${WEB_HOST}`,
        github_api: upstreams.github_api ?? `https://${API_HOST}`,
      },
      trusted: Object.fromEntries(Object.entries(variables).filter(([name]) => TRUST_VARIABLES.includes(name))),
    },
  };
}

/** Whether the rules depend on the repository's remotes. A sub-agent's parent has settled those. */
export function needsRemotes({ parent }: Spawn, github: Github, choice: GithubChoice | undefined): boolean {
  return Boolean(choice?.tokens[0]) && !githubGrantOf(parent) && github.repositories.includes(undefined);
}

function rulesOf(own: Github, parents: GithubRules | undefined, remotes: readonly string[]): GithubRules {
  const usual = parents?.repositories ?? remotes;
  const lists = [...own.repositories.map((list) => list ?? usual), ...(parents ? [usual] : [])];
  return {
    repositories: [...new Set(lists[0])].filter((name) =>
      lists.every((repositories) => listed({ repositories }, name)),
    ),
    push: [...own.push, ...(parents?.push ?? [])],
    guards_default: own.guardsDefault || parents?.guards_default === true,
    pull_requests: own.pullRequests && parents?.pull_requests !== false,
  };
}
