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
  endpoint: Observed;
  /** The command, with whatever a flag or the project chose passed on to the agent. */
  argv: readonly string[];
  /** The adapter's own non-secret settings for the child: config directory, model, endpoint. */
  variables: Variables;
  /** The keys requested when scoping is off. */
  usualKeys: readonly string[];
  /** Absolute paths of the agent's own configuration, which a sandbox leaves writable. */
  configPaths: readonly string[];
}
