import { join } from 'node:path';
import type { AclLayer } from '../acl/types.ts';
import { PolicyError } from '../common/errors.ts';
import { projectAclFrom, projectLimits, readBundledAcl } from './acl-file.ts';
import { ACL_FILE, PROJECT_FILE } from './candidates.ts';
import { credentialCandidates, resolveCredentials } from './credential-chain.ts';
import { type CredentialFile, credentialsFrom } from './credential-file.ts';
import type { Location } from './location.ts';
import { refuseMisnamed } from './misnamed.ts';
import { type ProjectFile, projectFrom } from './project-file.ts';
import { projectName } from './project-name.ts';
import { ACL_LIMIT, POLICY_LIMIT } from './read-file.ts';
import { missingSettings, settingsFrom } from './settings-file.ts';
import { sha256 } from './sighting.ts';
import { StillChanging, TrackedFile } from './tracked-file.ts';
import type { AccessPolicy, Policy, PolicySource, Settings } from './types.ts';

/** All the files of one project's policy, and what they say as last looked at. Nothing here waits. */
export class PolicyFiles {
  readonly #location: Location;
  readonly #settings: TrackedFile<Settings>;
  readonly #acl: TrackedFile<AclLayer>;
  readonly #project: TrackedFile<ProjectFile>;
  readonly #credentials: TrackedFile<CredentialFile>[];
  readonly #bundledAcl = readBundledAcl();
  readonly #defaultSettings: Settings;
  #goodSettings: Settings | undefined;
  #goodAcl: { layer: AclLayer | undefined; context: string } | undefined;
  #layers: readonly AclLayer[] = [];

  constructor(location: Location) {
    this.#location = location;
    this.#settings = new TrackedFile(location.settingsPath, POLICY_LIMIT);
    this.#acl = new TrackedFile(join(location.root, ACL_FILE), ACL_LIMIT);
    this.#project = new TrackedFile(join(location.root, PROJECT_FILE), POLICY_LIMIT);
    this.#credentials = credentialCandidates(location).map((path) => new TrackedFile(path, POLICY_LIMIT));
    this.#defaultSettings = settingsFrom(undefined, location.settingsPath, location.env);
  }

  get forAccess(): TrackedFile<unknown>[] {
    return [this.#settings, this.#acl];
  }

  get all(): TrackedFile<unknown>[] {
    return [...this.forAccess, this.#project, ...this.#credentials];
  }

  /** The whole policy. Any file's fault is thrown. */
  policy(acceptEmpty: boolean): Policy {
    const settings = this.#readSettings(acceptEmpty);
    refuseMisnamed(this.#location.root, PROJECT_FILE);
    const project = this.#project.read(projectFrom, { acceptEmpty });
    const chain = (path: string | null) => this.#credentials.find((file) => file.path === path);
    const credentials = resolveCredentials(this.#location, settings, (path) =>
      chain(path)?.read(credentialsFrom, { acceptEmpty }),
    );
    const acl = this.#readAcl(settings, acceptEmpty);
    const sources = [
      ...sourceOf('project', project && this.#project),
      ...sourceOf('credentials', chain(credentials.source)),
      ...sourceOf('acl', acl && this.#acl),
      ...sourceOf('settings', settings === this.#defaultSettings ? undefined : this.#settings),
    ];
    const { admission, executors } = project ?? projectFrom(undefined);
    return {
      ...this.#accessPolicy(settings, acl),
      hash: sha256(sources.map((source) => `${source.kind} ${source.sha256}\n`).join('')),
      sources,
      admission: { project: admission, operator: settings.admission },
      executors,
      credentials,
    };
  }

  /** The settings and the ACL, with the last good version in place of a faulty one. */
  access(isPatient: boolean): AccessPolicy {
    const tolerate = (error: unknown): PolicyError => {
      if (error instanceof PolicyError && !(isPatient && error instanceof StillChanging)) return error;
      throw error;
    };
    let settings: Settings;
    let fault: PolicyError | undefined;
    try {
      settings = this.#readSettings(false);
    } catch (error) {
      fault = tolerate(error);
      if (this.#goodSettings === undefined) throw error;
      settings = this.#goodSettings;
    }
    try {
      return { ...this.#accessPolicy(settings, this.#readAcl(settings, false)), fault };
    } catch (error) {
      const aclError = tolerate(error);
      // A version that was good under another project name, or other roles of the operator, may not be now.
      const good = this.#goodAcl?.context === JSON.stringify(this.#limits(settings)) ? this.#goodAcl : undefined;
      return {
        ...this.#accessPolicy(settings, good?.layer),
        fault: fault ?? aclError,
        aclError: good ? undefined : aclError,
      };
    }
  }

  #readSettings(acceptEmpty: boolean): Settings {
    const { settingsPath, settingsNamed, env } = this.#location;
    const settings = this.#settings.read((document) => settingsFrom(document, settingsPath, env), { acceptEmpty });
    if (settingsNamed && !this.#settings.exists) throw missingSettings(settingsPath);
    this.#goodSettings = settings ?? this.#defaultSettings;
    return this.#goodSettings;
  }

  #readAcl(settings: Settings, acceptEmpty: boolean): AclLayer | undefined {
    refuseMisnamed(this.#location.root, ACL_FILE);
    const limits = this.#limits(settings);
    const context = JSON.stringify(limits);
    const layer = this.#acl.read((document) => projectAclFrom(document, limits), { acceptEmpty, context });
    this.#goodAcl = { layer, context };
    return layer;
  }

  #limits(settings: Settings) {
    return projectLimits(projectName(this.#location.root, settings), settings.acl);
  }

  #accessPolicy(settings: Settings, projectAcl: AclLayer | undefined): AccessPolicy {
    const layers = [this.#bundledAcl, settings.acl, projectAcl].filter((layer) => layer !== undefined);
    const isSame = layers.length === this.#layers.length && layers.every((layer, at) => layer === this.#layers[at]);
    if (!isSame) this.#layers = layers;
    return { project: projectName(this.#location.root, settings), settings, acl: this.#layers };
  }
}

function sourceOf(kind: PolicySource['kind'], file: TrackedFile<unknown> | undefined): PolicySource[] {
  return file ? [{ kind, path: file.path, sha256: file.id }] : [];
}
