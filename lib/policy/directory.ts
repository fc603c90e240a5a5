import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { AclLayer } from '../rules/acl/types.ts';
import { publicEndpoint } from '../rules/adapters/endpoint.ts';
import { foreignAclFrom } from './acl-file.ts';
import {
  ACL_FILE,
  CREDENTIAL_CHAIN,
  MISNAMED_PROJECT_FILE,
  PROFILE_FILE,
  PROJECT_FILE,
  PROJECT_FILES,
} from './candidates.ts';
import { type CredentialFile, credentialsFrom } from './credential-file.ts';
import type { KeptParses } from './kept-parses.ts';
import { refuseMisnamed } from './misnamed.ts';
import { type ProfileBlock, profileFrom } from './profile/keys.ts';
import { namesNoEndpoint, type ProjectFile, projectFrom } from './project-file.ts';
import { ACL_LIMIT, POLICY_LIMIT } from './read-file.ts';
import { TrackedFile } from './tracked-file.ts';
import type { ExecutorSelection, PolicySource, Rules } from './types.ts';

/** `skipCredentials` is for when the operator has chosen the credential policy, or none. */
export type Reading = { acceptEmpty: boolean; skipCredentials: boolean };

/** The policy files that one directory may hold, and what they say as last looked at. */
export class PolicyDirectory {
  readonly path: string;
  readonly acl: TrackedFile<AclLayer>;
  readonly credentials: TrackedFile<CredentialFile>[];
  readonly #projects: TrackedFile<ProjectFile>[];
  readonly #profile: TrackedFile<ProfileBlock>;

  constructor(path: string, kept?: KeptParses) {
    this.path = path;
    const prefix = join(path, '/');
    this.acl = new TrackedFile(prefix + ACL_FILE, ACL_LIMIT, kept);
    this.credentials = CREDENTIAL_CHAIN.map((name) => new TrackedFile(prefix + name, POLICY_LIMIT, kept));
    this.#profile = new TrackedFile(prefix + PROFILE_FILE, POLICY_LIMIT, kept);
    this.#projects = PROJECT_FILES.map((name) => new TrackedFile(prefix + name, POLICY_LIMIT, kept, namesNoEndpoint));
  }

  get files(): TrackedFile<unknown>[] {
    return [this.acl, this.#profile, ...this.#projects, ...this.credentials];
  }

  /** Those of a directory other than the project's root. Its ACL is read as if written for the project at `scope`. */
  foreignRules(scope: string, reading: Reading): Rules {
    const acl = this.acl.read((document) => foreignAclFrom(document, scope), { ...reading, context: scope });
    return this.rules(acl, reading);
  }

  /** Whether anything shows a project here. Listing every directory up to `/` would be slow, and none of our business. */
  isMarked({ sources }: Rules): boolean {
    return (
      sources.length > 0 || ['.bernstein', MISNAMED_PROJECT_FILE].some((mark) => existsSync(join(this.path, mark)))
    );
  }

  /** The caller reads the ACL, since its limits depend on whose it is. */
  rules(acl: AclLayer | undefined, reading: Reading): Rules {
    const projects = this.#readProjects(reading);
    const credentials = reading.skipCredentials ? undefined : this.#readCredentials(reading);
    const block = this.#profile.read(profileFrom, reading);
    const choices = [...(projects[0]?.executors.roles.values() ?? [])];
    return {
      directory: this.path,
      gates: projects.flatMap(({ file, admission }) => (admission ? { ...admission, source: file.path } : [])),
      credentials: credentials && { source: credentials.file.path, policy: credentials.policy },
      acl,
      sandbox: projects.find(({ executors }) => executors.sandbox)?.executors.sandbox,
      profile: block && { source: this.#profile.path, directory: this.path, block },
      endpoints: choices.flatMap(({ endpoint }) => (endpoint ? withoutSecrets(endpoint) : [])),
      sources: [
        ...projects.flatMap(({ file }) => sourceOf('project', file)),
        ...sourceOf('credentials', credentials?.file),
        ...sourceOf('acl', acl && this.acl),
        ...sourceOf('profile', block && this.#profile),
      ],
    };
  }

  executors(reading: Reading): ExecutorSelection {
    return (this.#readProjects(reading)[0] ?? projectFrom(undefined)).executors;
  }

  /** The ACL's name is checked apart, since a running agent's requests depend on it. */
  refuseMisnamed({ gates, credentials, profile }: Rules, { skipCredentials }: Reading): void {
    if (gates.length === 0) refuseMisnamed(this.path, 'project');
    if (profile === undefined) refuseMisnamed(this.path, 'profile');
    if (credentials === undefined && !skipCredentials) refuseMisnamed(this.path, 'credentials');
  }

  #readProjects(reading: Reading) {
    return this.#projects.flatMap((file) => {
      const project = file.read(projectFrom, reading);
      return project ? { ...project, file } : [];
    });
  }

  #readCredentials(reading: Reading) {
    for (const file of this.credentials) {
      const found = file.read(credentialsFrom, reading);
      if (found) return { ...found, file };
    }
    return undefined;
  }
}

/** One that cannot be read for certain is refused at its own launch, and here only has to differ from none. */
function withoutSecrets(endpoint: string): string {
  try {
    return publicEndpoint(endpoint, PROJECT_FILE);
  } catch {
    return '(not a plain URL)';
  }
}

export function sourceOf(kind: PolicySource['kind'], file: TrackedFile<unknown> | undefined): PolicySource[] {
  return file ? [{ kind, path: file.path, sha256: file.id }] : [];
}
