import type { Observed } from '../admission/types.ts';

/** The boundaries that a runner can put around a child itself. */
export const LOCAL_BACKENDS = ['bwrap', 'docker', 'podman'] as const;
export type LocalBackend = (typeof LOCAL_BACKENDS)[number];

/** An enabled `sandbox:` block of `bernstein.yaml`. */
export interface ProjectSandbox {
  runtime: 'docker' | 'podman';
  image?: string;
  networkMode?: string;
}

/** The `sandbox:` block of the operator's settings. Paths are absolute. */
export interface SandboxSettings {
  writable: readonly string[];
  /** Shown read-only, even where they would be hidden. */
  readable: readonly string[];
  hidden: readonly string[];
  /** For a container, when the project names none. */
  image?: string;
  /** A container's network. Only the operator can choose `host`. */
  network?: string;
  /** Refuse a detached agent that no backend wraps. */
  requiredForDetach: boolean;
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

export interface SandboxChoice {
  /** The `sandbox` axis. */
  tier: Observed;
  /** What wraps the child. Absent when nothing does, or when the boundary is already around the runner. */
  backend?: LocalBackend | 'kubernetes';
}
