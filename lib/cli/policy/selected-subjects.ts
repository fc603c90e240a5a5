import { PROJECT_FILE } from '../../policy/candidates.ts';
import { executorFor } from '../../policy/project-file.ts';
import type { ExecutorSelection } from '../../policy/types.ts';
import { publicEndpoint } from '../../rules/adapters/endpoint.ts';
import type { Axis, Subject } from '../../rules/admission/types.ts';

/** What stands for an axis that neither a flag nor the file gives, and that a real spawn would observe. */
const ASSUMED = { adapter: 'auto', sandbox: 'worktree' } as const;

/** The executors that `bernstein.yaml` selects, one a role. An axis in `pinned` replaces the file's choice. */
export function selectedSubjects(
  executors: ExecutorSelection,
  pinned: Partial<Subject>,
  backendOf = (_role: string): string | undefined => executors.sandbox?.runtime,
): Subject[] {
  const { roles } = executors;
  const declared = roles.size > 0 ? [...roles.keys()].sort() : ['default'];
  return (pinned.role ? [pinned.role] : declared).map((role) => {
    const { adapter, model = '', endpoint = '' } = executorFor(executors, role);
    return {
      role,
      adapter: pinned.adapter || adapter || ASSUMED.adapter,
      model: pinned.model || model,
      endpoint: pinned.endpoint ? pinnedEndpoint(pinned.endpoint) : publicEndpoint(endpoint, PROJECT_FILE),
      sandbox: pinned.sandbox || backendOf(role) || ASSUMED.sandbox,
      task_type: pinned.task_type || 'standard',
    };
  });
}

/** The axes that were assumed for any of the subjects, each with its value. */
export function assumedAxes(subjects: readonly Subject[], pinned: Partial<Subject>): [Axis, string][] {
  return (['adapter', 'sandbox'] as const)
    .filter((axis) => !pinned[axis] && subjects.some((subject) => subject[axis] === ASSUMED[axis]))
    .map((axis) => [axis, ASSUMED[axis]]);
}

/** Bernstein judges and prints the flag as typed, query and all. So does this, unless it may hold a password. */
function pinnedEndpoint(url: string): string {
  return url.includes('@') ? publicEndpoint(url, '--endpoint') : url;
}
