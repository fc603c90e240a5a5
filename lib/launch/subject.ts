import { RefusedError, UsageError } from '../common/errors.ts';
import { refuseToken } from '../common/names.ts';
import { brokerView } from '../gateway/grant.ts';
import type { PolicyInForce } from '../policy/in-force.ts';
import type { ProfileKeys } from '../policy/profile/keys.ts';
import { type Profile, resolveProfile } from '../policy/profile/resolve.ts';
import { executorFor } from '../policy/project-file.ts';
import { attachTaskTools } from '../rules/adapters/attach.ts';
import { readCommand } from '../rules/adapters/command.ts';
import { describeCommand } from '../rules/adapters/describe.ts';
import { PROVIDERS } from '../rules/adapters/providers.ts';
import type { DescribedCommand } from '../rules/adapters/types.ts';
import type { Axis, Observed, Subject } from '../rules/admission/types.ts';
import { matchRule } from '../rules/credentials/scope.ts';
import type { Limited } from '../sessions/throttle.ts';
import type { Task } from '../store/tasks.ts';
import { parseBudget } from './payer.ts';
import type { Spawn } from './spawn.ts';
import { orRefuse, type Verdict } from './verdict.ts';

/** What would really run, and how it would be confined. */
export interface Described {
  subject: Subject;
  command: DescribedCommand;
  profile: Profile;
}

/** Reduces a request to the six axes. `task` is the one that it takes up, unless it needs a new one. */
export function describeSpawn(
  spawn: Spawn,
  policy: PolicyInForce,
  task: Task | undefined,
  limited: Limited,
): Verdict<Described> {
  return orRefuse(() => {
    const { request, role, parent } = spawn;
    const { adapter } = limited(() => readCommand(request.argv, request.adapter));
    const hasModelKey = getsModelKey(
      spawn,
      policy,
      adapter.broker?.providers.flatMap((id) => PROVIDERS[id].keys) ?? [],
    );
    const profile = resolveProfile(policy, {
      ...request,
      ...spawn,
      adapter: adapter.id,
      hasModelKey,
      flags: flagsOf(spawn),
    });
    const command = limited(() =>
      describeCommand({
        argv: request.argv,
        ...brokerView(request.env, profile.broker ? policy.settings.upstreams : undefined, parent),
        flags: { adapter: request.adapter, model: request.model, endpoint: request.endpoint },
        project: executorFor(policy.executors, role),
      }),
    );
    const axes: Record<Axis, Observed> = {
      role: { value: role, source: request.role === undefined ? 'default' : '--role' },
      adapter: command.adapter,
      model: command.model,
      endpoint: command.endpoint,
      sandbox: profile.tier,
      task_type: taskType(task, request.task_type),
    };
    for (const [axis, { value }] of Object.entries(axes)) refuseToken(axis, value);
    for (const { value } of command.otherModels) refuseToken('model', value);
    requirePlace(spawn, profile);
    if (profile.broker || request.task_tools)
      requireHttp(profile.broker ? 'the broker' : 'the task tools', spawn, profile);
    // Whether they can be attached does not depend on their address, which is not known yet.
    if (request.task_tools) limited(() => attachTaskTools(command, ''));

    const subject = Object.fromEntries(Object.entries(axes).map(([axis, { value }]) => [axis, value])) as Subject;
    return {
      allowed: true,
      found: {
        axes,
        profile: profile.shown,
        ...(subject.adapter !== 'generic' && !command.usesModel && { idle: true }),
      },
      detail: `${subject.adapter} as ${role}`,
      subject,
      command,
      profile,
    };
  });
}

/** Whether any of these keys has a value, and is the agent's by the first credential policy. */
export function getsModelKey(
  spawn: Spawn,
  { scopes, settings }: Pick<PolicyInForce, 'scopes' | 'settings'>,
  names: readonly string[],
): boolean {
  const { policy } = scopes[0];
  const { keys, env } = spawn.request;
  const isGranted = (name: string) =>
    !policy.enabled || (matchRule(policy, spawn)?.keys.includes(name) && (keys?.includes(name) ?? true));
  return names.some((name) => (env[name] || settings.secrets.has(name)) && isGranted(name));
}

/** The flags as a profile. Only the operator's may widen one. */
function flagsOf({ request, caller }: Spawn): ProfileKeys {
  const { writable, readable, pass, broker, allow_hosts: allow } = request;
  const [widening] =
    Object.entries({ '--writable': writable, '--readable': readable, '--env': pass, '--allow-host': allow }).find(
      ([, value]) => value,
    ) ?? [];
  if (widening && caller.kind !== 'operator') throw new RefusedError(`only the operator may use ${widening}`);
  const budget = request.budget === undefined ? undefined : { usd: parseBudget(request.budget) };
  return { sandbox: { writable, readable }, passthrough: pass, broker, budget, egress: allow && { allow } };
}

function taskType(task: Task | undefined, asked: string | undefined): Observed {
  if (task) return { value: task.type, source: `task ${task.id}` };
  return asked ? { value: asked, source: '--task-type' } : { value: 'standard', source: 'default' };
}

function requirePlace({ elsewhere }: Spawn, { sandbox, isPod }: Profile): void {
  // Any other runner would get the tier without the pod.
  if (isPod && elsewhere !== 'job') throw new UsageError('--sandbox kubernetes needs --detach');
  if (sandbox === undefined || elsewhere !== 'remote') return;
  // The plan would protect and hide this machine's paths, and leave the runner's own open.
  throw new RefusedError(`a remote runner cannot start the sandbox \`${sandbox.backend}\``, {
    hint: 'start the sandbox there yourself, with `shim` inside it, or run a supervisor on that machine',
  });
}

/** The broker and the task tools are plain HTTP to an agent, so a mounted socket will not do for them. */
function requireHttp(what: string, { request, parent }: Spawn, { sandbox }: Profile): void {
  if (sandbox?.reachesLoopback === false) {
    throw new RefusedError(`an agent in a container reaches ${what} only on the host's network`, {
      hint: 'use --sandbox bwrap, or have the operator set `sandbox.network: host`',
    });
  }
  if (request.hub_url === undefined || /^https?:\/\//i.test(request.hub_url) || parent?.broker) return;
  throw new RefusedError(`a launch through a mounted socket cannot be known to reach ${what}`, {
    hint: "give --server the URL of the supervisor's network listener",
  });
}
