import { existsSync } from 'node:fs';
import { PolicyError } from '../common/errors.ts';
import { projectResource } from '../rules/acl/resource.ts';
import type { AclLayer } from '../rules/acl/types.ts';
import { upwardFrom } from '../sandbox/paths.ts';
import { projectAclFrom, projectLimits, readBundledAcl } from './acl-file.ts';
import { isPinned, resolveCredentials } from './credential-chain.ts';
import { type CredentialFile, credentialsFrom } from './credential-file.ts';
import { PolicyDirectory, type Reading, sourceOf } from './directory.ts';
import { gatesOf } from './in-force.ts';
import type { KeptParses } from './kept-parses.ts';
import type { Location } from './location.ts';
import { refuseMisnamed } from './misnamed.ts';
import { BUNDLED_CREDENTIALS, POLICY_LIMIT } from './read-file.ts';
import { checkNoSettings, projectName, settingsFrom } from './settings-file.ts';
import { hashOf } from './sighting.ts';
import { StillChanging, TrackedFile } from './tracked-file.ts';
import type { AccessPolicy, Policy, Settings } from './types.ts';

/** All the files of one project's policy, and what they say as last looked at. Nothing here waits. */
export class PolicyFiles {
  readonly #location: Location;
  readonly #settings: TrackedFile<Settings>;
  readonly #root: PolicyDirectory;
  readonly #above: PolicyDirectory[];
  /** The credential policy that the operator names, or else the bundled one. */
  readonly #fallback: TrackedFile<CredentialFile>;
  readonly #bundledAcl: AclLayer;
  readonly #defaultSettings: Settings;
  #goodSettings: Settings | undefined;
  #goodAcl: { layer: AclLayer | undefined; context: string } | undefined;
  #layers: readonly AclLayer[] = [];

  constructor(location: Location, kept?: KeptParses) {
    const { root, settingsPath, credentialPolicyPath, env } = location;
    this.#location = location;
    this.#settings = new TrackedFile(settingsPath, POLICY_LIMIT);
    this.#root = new PolicyDirectory(root, kept);
    this.#above = upwardFrom(root)
      .slice(1)
      .map((directory) => new PolicyDirectory(directory, kept));
    this.#fallback = new TrackedFile(credentialPolicyPath ?? BUNDLED_CREDENTIALS, POLICY_LIMIT, kept);
    this.#bundledAcl = readBundledAcl(kept);
    this.#defaultSettings = settingsFrom(undefined, settingsPath, env);
  }

  get forAccess(): TrackedFile<unknown>[] {
    return [this.#settings, this.#root.acl];
  }

  get own(): TrackedFile<unknown>[] {
    return [this.#settings, ...this.#root.files, this.#fallback];
  }

  get all(): TrackedFile<unknown>[] {
    return [...this.own, ...this.#above.flatMap(({ files }) => files)];
  }

  /** The whole policy. Any file's fault is thrown. */
  policy(acceptEmpty: boolean): Policy {
    const settings = this.#readSettings(acceptEmpty);
    const reading: Reading = { acceptEmpty, skipCredentials: isPinned(this.#location, settings) };
    const acl = this.#readAcl(settings, acceptEmpty);
    const rules = this.#root.rules(acl, reading);
    this.#root.refuseMisnamed(rules, reading);
    const chain = (path: string | null) =>
      [...this.#root.credentials, this.#fallback].find((file) => file.path === path);
    const credentials = resolveCredentials(this.#location, settings, (path) =>
      chain(path)?.read(credentialsFrom, reading),
    );
    const sources = [
      ...rules.sources,
      ...sourceOf('credentials', rules.credentials ? undefined : chain(credentials.source)),
      ...sourceOf('settings', settings === this.#defaultSettings ? undefined : this.#settings),
    ];
    const access = this.#accessPolicy(settings, acl);
    const above = this.#above.map((directory) => {
      const found = directory.foreignRules(projectResource(access.project), reading);
      if (directory.isMarked(found)) directory.refuseMisnamed(found, reading);
      return found;
    });
    return {
      ...access,
      hash: hashOf(sources),
      sources,
      admission: gatesOf(rules, [], settings.admission && { ...settings.admission, source: this.#settings.path }),
      executors: this.#root.executors(reading),
      credentials,
      isPinned: reading.skipCredentials,
      rules,
      above,
      empty: this.all.filter(({ isEmpty }) => isEmpty).map(({ path }) => path),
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
    const { settingsPath, env } = this.#location;
    const settings = this.#settings.read((document) => settingsFrom(document, settingsPath, env), { acceptEmpty });
    if (settings === undefined) checkNoSettings(this.#location, this.#settings.exists);
    this.#goodSettings = settings ?? this.#defaultSettings;
    return this.#goodSettings;
  }

  #readAcl(settings: Settings, acceptEmpty: boolean): AclLayer | undefined {
    const { root } = this.#location;
    if (!existsSync(root)) throw rootHasGone(root);
    const limits = this.#limits(settings);
    const context = JSON.stringify(limits);
    const layer = this.#root.acl.read((document) => projectAclFrom(document, limits), { acceptEmpty, context });
    if (layer === undefined) refuseMisnamed(root, 'acl');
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

function rootHasGone(root: string): PolicyError {
  return new PolicyError("the project's root has moved or gone, and its policy with it", {
    at: root,
    hint: 'move it back, or launch from where it is now; `ps` and `stop` still reach its agents with --workdir',
  });
}
