import { attachTaskTools } from '../adapters/attach.ts';
import { describeCommand } from '../adapters/describe.ts';
import type { DescribedCommand } from '../adapters/types.ts';
import type { Axis, Observed, Subject } from '../admission/types.ts';
import { refuseToken } from '../common/names.ts';
import { executorFor } from '../policy/executors.ts';
import type { SandboxPlan } from '../sandbox/types.ts';
import { chooseBoundary, planBoundary } from './boundary.ts';
import { brokerView } from './broker.ts';
import { httpUrlFor } from './http-reach.ts';
import { existingTask } from './spawn-task.ts';
import type { JudgedSpawn } from './types.ts';

export interface DescribedSpawn {
  subject: Subject;
  command: DescribedCommand;
  sandbox: SandboxPlan | null;
  /** Where the agent will find the supervisor. */
  hubUrl: string;
  /** The same over HTTP. Set when the broker or the task tools need it. */
  httpUrl?: string;
}

/** Reduces a request to the six axes of what would really run. */
export async function describeSpawn(spawn: JudgedSpawn): Promise<DescribedSpawn> {
  const { request, policy, account } = spawn;
  const command = describeCommand({
    argv: request.argv,
    ...brokerView(spawn),
    flags: { adapter: request.adapter, model: request.model, endpoint: request.endpoint },
    project: executorFor(policy.executors, spawn.role),
  });
  const boundary = chooseBoundary(spawn);
  const axes: Record<Axis, Observed> = {
    role: { value: spawn.role, source: request.role === undefined ? 'default' : '--role' },
    adapter: command.adapter,
    model: command.model,
    endpoint: command.endpoint,
    sandbox: boundary.tier,
    task_type: await taskType(spawn),
  };
  for (const [axis, { value }] of Object.entries(axes)) refuseToken(axis, value);
  account.note({ axes });

  const hubUrl = request.hub_url ?? (await spawn.hub.url());
  const sandbox = await planBoundary(spawn, boundary, command, hubUrl);
  const needsHttp = command.upstreams ? 'the broker' : request.task_tools && 'the task tools';
  const httpUrl = needsHttp ? await httpUrlFor(needsHttp, spawn, sandbox) : undefined;
  const attached = httpUrl && request.task_tools ? attachTaskTools(command, httpUrl) : command;
  account.pass('subject', `${command.adapter.value} as ${spawn.role}`);
  return { subject: subjectOf(axes), command: attached, sandbox, hubUrl: sandbox?.hubUrl ?? hubUrl, httpUrl };
}

async function taskType(spawn: JudgedSpawn): Promise<Observed> {
  const task = await existingTask(spawn, spawn.store);
  if (task) return { value: task.type, source: `task ${task.id}` };
  const asked = spawn.request.task_type;
  return asked ? { value: asked, source: '--task-type' } : { value: 'standard', source: 'default' };
}

function subjectOf(axes: Record<Axis, Observed>): Subject {
  return Object.fromEntries(Object.entries(axes).map(([axis, { value }]) => [axis, value])) as Subject;
}
