import type { Observed } from '../admission/types.ts';
import type { Environment, Variables } from '../common/environment.ts';

/** An adapter, a model and an endpoint, as far as someone chose them. */
export interface ExecutorChoice {
  adapter?: string;
  model?: string;
  endpoint?: string;
}

export interface CommandRequest {
  argv: readonly string[];
  /** The caller's environment. */
  env: Environment;
  /** `--adapter`, `--model` and `--endpoint`. */
  flags: ExecutorChoice;
  /** What `bernstein.yaml` selects for the role. */
  project: ExecutorChoice;
}

/** What a command would really run. */
export interface DescribedCommand {
  adapter: Observed;
  model: Observed;
  /** Without any password or query, so it may be recorded. */
  endpoint: Observed;
  /** The endpoint in full, which may hold a password, and who named it. */
  namedEndpoint?: { url: string; by: 'caller' | 'project' };
  /** The command, with whatever a flag or the project chose passed on to the agent. */
  argv: readonly string[];
  /** The adapter's own non-secret settings for the child: config directory, model, endpoint. */
  variables: Variables;
  /** The keys requested when scoping is off. */
  usualKeys: readonly string[];
  /** Absolute paths of the agent's own configuration, which a sandbox leaves writable. */
  configPaths: readonly string[];
}

/** One option of a command line. `name` has its dashes. */
export interface Flag {
  name: string;
  value?: string;
}

/** As much of an argument parser as it takes to tell a flag from a value. */
export interface Syntax {
  /** The flags that need a value. Any other is read as a switch. */
  valued: readonly string[];
  /** Whether those take the next argument even when it starts with a dash. */
  greedy?: boolean;
}

/** How an agent is told its model, or its endpoint. */
export interface Selector {
  /** What the agent's own flags choose. */
  read?(flags: readonly Flag[]): Observed | undefined;
  /** The arguments that choose `value`. */
  write?(value: string, flags: readonly Flag[]): string[];
  /** Read by the agent when no flag chooses. */
  variable?: string;
}

/** All that the supervisor knows about one agent program. */
export interface Adapter {
  id: string;
  /** The base names under which it is installed. */
  programs: readonly string[];
  /** The npm package that `npx` would run. */
  package?: string;
  usualKeys: readonly string[];
  syntax?: Syntax;
  model?: Selector;
  endpoint?: Selector;
  /** Its other variables that hold no secret. They reach it from the caller without a grant. */
  settings?: readonly string[];
  /** Variables that switch it to a cloud whose credentials are storage keys. */
  cloudModes?: readonly string[];
  configPaths?(home: string, env: Environment): string[];
}
