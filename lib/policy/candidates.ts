import { join } from 'node:path';

export const PROJECT_FILE = 'bernstein.yaml';
/** In Bernstein's order. The first with content selects the executors, and the gates of both apply. */
export const PROJECT_FILES = [`.bernstein/${PROJECT_FILE}`, PROJECT_FILE];
/** It is never read, but a gate in it marks a root and refuses every launch. */
export const MISNAMED_PROJECT_FILE = 'bernstein.yml';
export const ACL_FILE = '.bernstein/acl.yaml';
export const PROFILE_FILE = '.bernstein/profile.yaml';
const CREDENTIAL_FILE = '.bernstein/credential_policy.yaml';

/** Where a project's credential policy may be. The first that has content wins. */
export const CREDENTIAL_CHAIN = [
  CREDENTIAL_FILE,
  '.bernstein/credential_policy.yml',
  '.sdd/config/credential_scopes.yaml',
  '.sdd/config/credential_scopes.yml',
  'credential_policy.yaml',
  'examples/credential-policies/default.yaml',
];

/** For each kind of policy file, its usual name and every name that is read. */
export const POLICY_FILES = {
  project: { name: PROJECT_FILE, read: PROJECT_FILES },
  credentials: { name: CREDENTIAL_FILE, read: CREDENTIAL_CHAIN },
  profile: { name: PROFILE_FILE, read: [PROFILE_FILE] },
  acl: { name: ACL_FILE, read: [ACL_FILE] },
};

export type PolicyKind = keyof typeof POLICY_FILES;

/** Every path in a project whose creation or change alters its policy. */
export function projectPolicyPaths(root: string): string[] {
  return [...PROJECT_FILES, MISNAMED_PROJECT_FILE, ACL_FILE, PROFILE_FILE, ...CREDENTIAL_CHAIN].map((path) =>
    join(root, path),
  );
}
