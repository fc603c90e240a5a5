import * as z from 'zod/mini';
import { TASK_TYPES } from '../../admission/types.ts';
import { SupervisorError } from '../../common/errors.ts';
import type { LaunchPlan, LaunchRequest, LaunchTarget } from '../../pipeline/types.ts';
import { RUNNER_NAME } from '../../store/runner-file.ts';
import { launch, type Preview, preview } from '../../supervisor/launch.ts';
import { type Context, handler, text } from '../handler.ts';

const ANY_LENGTH = Number.MAX_SAFE_INTEGER;
const name = () => z.optional(text(256, 1));

/** What a person asks for. */
const asked = () => ({
  argv: z.readonly(z.array(text(ANY_LENGTH)).check(z.minLength(1))),
  env: z.readonly(z.record(z.string().check(z.regex(/^[^\0=]*$/)), text(ANY_LENGTH))),
  role: z.optional(text(256)),
  agent_id: name(),
  task_type: z.optional(z.enum(TASK_TYPES)),
  adapter: name(),
  model: z.optional(text(1024)),
  endpoint: z.optional(text(2048)),
  keys: z.optional(z.readonly(z.array(text(256, 1)).check(z.maxLength(256)))),
  sandbox: name(),
  broker: z.optional(z.boolean()),
  task_tools: z.optional(z.boolean()),
});

/** That, with what the runner adds. */
const requested = () => ({
  ...asked(),
  declared_sandbox: name(),
  linked_worktree: z.optional(z.boolean()),
  backends: z.optional(z.readonly(z.array(text(32)))),
  hub_url: z.optional(text(2048, 1)),
  runner: z.optional(z.string().check(z.maxLength(64), z.regex(RUNNER_NAME))),
  detached: z.optional(z.boolean()),
  restart_of: name(),
  dry_run: z.optional(z.boolean()),
});

const requestedOnTask = () => ({ ...requested(), task: z.string() });

export const LAUNCH_HANDLERS = {
  launch: handler(requested, (context, request) => judge(context, { kind: 'new' }, request)),
  launchChild: handler(requestedOnTask, (context, { task, ...request }) =>
    judge(context, { kind: 'child', task }, request),
  ),
  launchOnTask: handler(requestedOnTask, (context, { task, ...request }) =>
    judge(context, { kind: 'claim', task }, request),
  ),

  launchDetached: handler(
    () => ({
      ...asked(),
      task: name(),
      cwd: text(4096, 1),
      umask: z.optional(z.int().check(z.minimum(0), z.maximum(0o777))),
      timeout_ms: z.optional(z.int().check(z.minimum(1), z.maximum(2 ** 31 - 1))),
      max_restarts: z.optional(z.int().check(z.minimum(0))),
    }),
    async ({ service }, { task, cwd, umask, timeout_ms, max_restarts, ...request }) => {
      if (service)
        return service.detach({ request, task, cwd, umask, timeoutMs: timeout_ms, maxRestarts: max_restarts });
      throw new SupervisorError('unavailable', '--detach needs a running supervisor', {
        hint: 'start `bernstein-supervisor serve` in this project, or run `service install`',
      });
    },
  ),
};

function judge(
  { supervisor, hub, access }: Context,
  target: LaunchTarget,
  { dry_run, ...request }: LaunchRequest & { dry_run?: boolean },
): Promise<LaunchPlan | Preview> {
  return (dry_run ? preview : launch)(supervisor, { caller: access.caller, target, request, hub });
}
