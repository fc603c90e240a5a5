import type { TaskType } from '../admission/types.ts';
import { type Environment, variablesOf } from '../common/environment.ts';
import { isSupervisorVariable } from '../credentials/variables.ts';
import type { LaunchRequest } from '../pipeline/types.ts';

/** What a person chooses about a launch, by the command's flags or the library's options. */
export interface LaunchChoices {
  role?: string;
  agentId?: string;
  task?: string;
  taskType?: TaskType;
  adapter?: string;
  model?: string;
  endpoint?: string;
  keys?: readonly string[];
  sandbox?: string;
  broker?: boolean;
  taskTools?: boolean;
}

/** A launch as a person asks for it, and where. */
export interface Asked {
  request: LaunchRequest;
  /** `--task`. */
  task?: string;
  cwd: string;
  /** The runner's own environment. */
  hostEnv: Environment;
}

/** Each field is named, so that no option can set one that is the runner's to fill in. `env` is the one to filter. */
export function askFor(
  argv: readonly string[],
  choices: LaunchChoices,
  { env, cwd, hostEnv }: Pick<Asked, 'cwd' | 'hostEnv'> & { env: Environment },
): Asked {
  const { role, agentId, task, taskType, adapter, model, endpoint, keys, sandbox, broker, taskTools } = choices;
  const request = {
    argv,
    env: requestEnvironment(env),
    role,
    agent_id: agentId,
    task_type: taskType,
    adapter,
    model,
    endpoint,
    keys,
    sandbox,
    broker,
    task_tools: taskTools,
  };
  return { request, task, cwd, hostEnv };
}

/** All of the caller's environment, but for the caller's own tokens. */
function requestEnvironment(env: Environment): LaunchRequest['env'] {
  return Object.fromEntries(
    Object.entries(variablesOf(env)).map(([name, value]) => [name, isSupervisorVariable(name) ? '' : value]),
  );
}
