import { join } from 'node:path';
import { type Environment, isTruthy } from '../common/environment.ts';
import { PolicyError } from '../common/errors.ts';
import { DISABLED_POLICY } from '../rules/credentials/scope.ts';
import type { Scope } from '../rules/credentials/types.ts';
import { CREDENTIAL_CHAIN } from './candidates.ts';
import { type CredentialFile, credentialsFrom } from './credential-file.ts';
import type { Location } from './location.ts';
import { refuseMisnamed } from './misnamed.ts';
import { BUNDLED_CREDENTIALS, readDocument } from './read-file.ts';
import { readSettings } from './settings-file.ts';
import type { ResolvedCredentialPolicy, Settings } from './types.ts';

/** The root's credential policy as it is at this instant. */
export function readCredentials(location: Location): ResolvedCredentialPolicy {
  const resolved = resolveCredentials(location, readSettings(location), readCredentialFile);
  if (resolved.source === BUNDLED_CREDENTIALS) refuseMisnamed(location.root, 'credentials');
  return resolved;
}

/** Whether the operator has chosen the credential policy, or none, so that no project's is read. */
export function isPinned({ credentialPolicyPath, env }: Location, { credentialScoping }: Settings): boolean {
  return credentialPolicyPath !== undefined || isOptedOut(env) || !credentialScoping;
}

export function bundledScope(): Scope {
  const source = BUNDLED_CREDENTIALS;
  return { policy: readCredentialFile(source)?.policy ?? DISABLED_POLICY, source, by: 'bundle' };
}

function readCredentialFile(path: string): CredentialFile | undefined {
  const document = readDocument(path);
  return document && credentialsFrom(document);
}

/** The files that may hold the credential policy, in the order in which they are tried. */
export function credentialCandidates({ root, credentialPolicyPath }: Location): string[] {
  if (credentialPolicyPath !== undefined) return [credentialPolicyPath];
  return [...CREDENTIAL_CHAIN.map((path) => join(root, path)), BUNDLED_CREDENTIALS];
}

/** `read` gives `undefined` for a file that is absent or empty. */
export function resolveCredentials(
  location: Location,
  settings: Settings,
  read: (path: string) => CredentialFile | undefined,
): ResolvedCredentialPolicy {
  const unscoped = { policy: DISABLED_POLICY, source: null, tried: [] };
  if (isOptedOut(location.env)) {
    return { ...unscoped, ...off('info', 'BERNSTEIN_DISABLE_CREDENTIAL_SCOPING is set') };
  }
  if (!settings.credentialScoping) {
    return { ...unscoped, ...off('info', `${location.settingsPath} says \`credential_scoping: false\``) };
  }

  const tried: string[] = [];
  for (const source of credentialCandidates(location)) {
    tried.push(source);
    const file = read(source);
    if (file) return { policy: file.policy, source, tried, ...announce(file, source) };
  }
  if (location.credentialPolicyPath !== undefined) throw missingNamedPolicy(location.credentialPolicyPath);
  return { ...unscoped, tried, ...off('warn', `no credential policy was found at ${tried.join(', ')}`) };
}

export function isOptedOut(env: Environment): boolean {
  return isTruthy(env.BERNSTEIN_DISABLE_CREDENTIAL_SCOPING);
}

export function missingNamedPolicy(path: string): PolicyError {
  return new PolicyError('the credential policy that BERNSTEIN_CREDENTIAL_POLICY_PATH names is missing or empty', {
    at: path,
    hint: 'write the policy there, or unset the variable',
  });
}

type Announcement = Pick<ResolvedCredentialPolicy, 'offBecause' | 'notices'>;

function announce({ policy, offByDefault }: CredentialFile, source: string): Announcement {
  if (policy.enabled) return { notices: [{ level: 'info', message: `credential scoping is on, by ${source}` }] };
  if (offByDefault) return off('warn', `${source} has no rule and does not say \`enabled: true\``);
  return off('info', `${source} says \`enabled: false\``);
}

function off(level: 'info' | 'warn', offBecause: string): Announcement {
  return { offBecause, notices: [{ level, message: `credential scoping is off: ${offBecause}` }] };
}
