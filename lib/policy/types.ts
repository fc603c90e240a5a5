import type { Price } from '../common/budget.ts';
import type { ErrorReport, PolicyError } from '../common/errors.ts';
import type { AclLayer } from '../rules/acl/types.ts';
import type { ExecutorChoice } from '../rules/adapters/types.ts';
import type { AdmissionGates, AdmissionPolicy, Gate } from '../rules/admission/types.ts';
import type { CredentialPolicy } from '../rules/credentials/types.ts';
import type { ProjectSandbox, SandboxSettings } from '../sandbox/types.ts';
import type { SecretSource } from '../secrets/sources.ts';
import type { PolicyKind } from './candidates.ts';
import type { WrittenProfile } from './profile/keys.ts';

/** The operator's settings, with every default filled in and every path absolute. */
export interface Settings {
  /** The project's name, in place of its root's base name. */
  project?: string;
  /** This supervisor's id, in place of the host name. */
  machine?: string;
  /** The roots of the projects that need no consent. */
  trusted: readonly string[];
  requireServer: boolean;
  credentialScoping: boolean;
  /** What `~` stands for. */
  home: string;
  profile: WrittenProfile;
  onPolicyChange: 'keep' | 'stop';
  /** A PostgreSQL URL. It may hold a password, so it is never shown. */
  store?: string;
  socket?: string;
  socketGroup?: string;
  /** The network listener. `url` is how other machines reach it, and `ca` what they need to trust it. */
  listen?: { host: string; port: number; url?: string; tls?: { cert: string; key: string; ca?: string } };
  limits: {
    agents?: number;
    perRole: ReadonlyMap<string, number>;
    /** Levels of sub-agents. */
    depth: number;
    /** Live sub-agents of one agent. */
    fanOut: number;
    /** API requests of one lease. */
    requestsPerSecond: number;
    /** The size at which a detached agent's log is rotated. */
    logBytes: number;
  };
  /** From TERM to KILL. */
  stopGraceMs: number;
  /** How long a lease that is kept by heartbeats outlives the last one. */
  leaseTtlMs: number;
  /** How long finished sessions are kept. */
  retentionMs: number;
  secrets: ReadonlyMap<string, SecretSource>;
  prices: ReadonlyMap<string, Price>;
  upstreams: { anthropic?: string; openai?: string; gemini?: string; github?: string; github_api?: string };
  sandbox: SandboxSettings;
  kubernetes?: KubernetesSettings;
  admission?: AdmissionPolicy;
  acl?: AclLayer;
}

/** The `kubernetes:` block of the operator's settings. */
export interface KubernetesSettings {
  image: string;
  namespace: string;
  resources: { requests?: Record<string, string>; limits?: Record<string, string> };
  kubeconfig?: string;
  context?: string;
  /** How long a Job may take to fetch its plan. */
  startTimeoutMs: number;
}

/** The executors that `bernstein.yaml` selects. */
export interface ExecutorSelection {
  /** The top-level `cli` and `model`. */
  defaults: ExecutorChoice;
  /** `role_model_policy`, with endpoint names resolved. */
  roles: ReadonlyMap<string, ExecutorChoice>;
  sandbox?: ProjectSandbox;
}

export interface ResolvedCredentialPolicy {
  policy: CredentialPolicy;
  /** The file that won. */
  source: string | null;
  tried: readonly string[];
  /** Why scoping is off, in words for a person; absent when it is on. */
  offBecause?: string;
  /** The INFO and WARN lines of the resolution. */
  notices: readonly Notice[];
}

export type PolicySource = { kind: PolicyKind | 'settings'; path: string; sha256: string };

/** What the policy files of one directory hold a spawn to. */
export interface Rules {
  directory: string;
  gates: readonly Gate[];
  credentials?: { source: string; policy: CredentialPolicy };
  acl?: AclLayer;
  sandbox?: ProjectSandbox;
  profile?: WrittenProfile;
  /** Those that `bernstein.yaml` names, without any password. */
  endpoints: readonly string[];
  sources: readonly PolicySource[];
}

/** What judges the requests of agents that are already running. */
export interface AccessPolicy {
  /** The project's name. */
  project: string;
  settings: Settings;
  /** The bundled, the operator's and the project's. It is the same array for as long as they are unchanged. */
  acl: readonly AclLayer[];
  /** Set while the settings or `acl.yaml` are broken, even if a good version stands in. */
  fault?: PolicyError;
  /** Set when `acl.yaml` is broken and no good version has been seen, so that its denies are unknown. */
  aclError?: PolicyError;
}

/** The project's policy files and the operator's, at one moment. */
export interface Policy extends AccessPolicy {
  /** Identifies the content of all sources together. */
  hash: string;
  sources: readonly PolicySource[];
  admission: AdmissionGates;
  executors: ExecutorSelection;
  credentials: ResolvedCredentialPolicy;
  /** The operator has chosen the credential policy, or none. */
  isPinned: boolean;
  /** The root's own. */
  rules: Rules;
  /** Those of each directory above the root, nearest first. */
  above: readonly Rules[];
  /** The files that are there and say nothing. */
  empty: readonly string[];
}

/** A change of the files under a supervisor that has already read them once. */
export type Reload =
  | { outcome: 'loaded'; policy: Policy; previousHash: string | null; removedGates: readonly string[] }
  | { outcome: 'broken'; error: PolicyError };

export type PolicyStatus = {
  /** Of the last good policy. */
  hash: string | null;
  sources: readonly PolicySource[];
  /** Why spawns are being refused. */
  error: ErrorReport | null;
  reloads: number;
  failed_reloads: number;
};

/** Something worth telling the operator that is no failure. */
export type Notice = { level: 'info' | 'warn'; message: string };
