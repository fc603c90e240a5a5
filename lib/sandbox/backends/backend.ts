import type { Variables } from '../../common/environment.ts';
import type { Cover, MountTable } from '../mount-table.ts';
import type { Container, SandboxedCommand, SandboxPlan } from '../types.ts';

/** One way to put a boundary around an agent. Nothing outside `backends/` tells them apart by name. */
export interface Backend {
  /** What it can hold an agent to, besides the layout. */
  enforces: readonly ('image' | 'network')[];
  /** When it keeps an agent to the runner's network. `on demand` is when a profile has an `egress` block. */
  egress?: 'by default' | 'on demand';
  /** It leads the agent to a proxy on the host's loopback, and the runner stays out of its namespace. */
  takesProxy?: boolean;
  /** Of an agent's variables, what the backend has set and a sub-agent needs in order to find that proxy. */
  handsDown?(env: Variables): Variables;
  /** How the lease API is reached from inside. */
  leaseBy: 'loopback' | 'socket';
  /** Whether a variable makes no sense inside, and is to be left out. */
  drops?(name: string): boolean;
  /** Whether the agent's programs are this machine's, and not an image's. */
  showsMachine: boolean;
  /** It leaves links in a private home where the others leave mount points, and so needs homes of its own. */
  linksInHome?: boolean;
  /** Turns a layout into a command. This changes nothing. */
  wrap(table: MountTable, plan: SandboxPlan, command: SandboxedCommand): Wrapped;
  /** Finds the agent below the process that was started. Absent if that process passes signals on. */
  findAgent?(started: number): number | undefined;
}

export interface Wrapped {
  argv: readonly string[];
  /** For the backend's own program. None of these reaches the agent. */
  backendEnv: Variables;
  /** Makes what the command needs in the scratch directory. */
  prepare?(): void;
  /** Mounts that the command leaves out. It holds the agent back until `release` is called. */
  late?: { covers: readonly Cover[]; release(): void };
  /** What to make in the private directories, when that is not the layout's mount points. */
  furnished?: MountTable;
  /** Set when the runner is to serve the sandbox's network namespace. */
  held?: Held;
  /** The sandbox's first process, once its mounts are made. */
  findInit(started: number): number | undefined;
  /** For a sandbox that would outlive the process that was started. False if it has no first process yet, and then it gets none. */
  killInit?(): boolean;
  /** It may outlive the command. */
  container?: Container;
}

/** A sandbox that holds its agent back until `release` is called. */
export interface Held {
  /** A process in its network namespace, once there is one. */
  findHolder(started: number): number | undefined;
  release(): void;
}
