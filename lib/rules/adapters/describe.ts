import { type Environment, variablesOf } from '../../common/environment.ts';
import { UsageError } from '../../common/errors.ts';
import type { Observed } from '../admission/types.ts';
import { keepInLease } from './attach.ts';
import { type AgentCommand, isIdle, readCommand, withArguments } from './command.ts';
import { publicEndpoint } from './endpoint.ts';
import { valuesOf } from './flags.ts';
import { redirectionOf } from './redirection.ts';
import { COMPUTED } from './shell-script.ts';
import type { Attachment, Choice, CommandRequest, DescribedCommand } from './types.ts';
import { overrides } from './unwrap.ts';
import { chooseUpstreams } from './upstreams.ts';

type Axis = 'model' | 'endpoint';

const NOT_CHOSEN: Observed = { value: '', source: 'not given' };

/** Finds the adapter, the model and the endpoint that a command would use, and passes on those chosen for it. */
export function describeCommand(request: CommandRequest): DescribedCommand {
  const read = readCommand(request.argv, request.flags.adapter);
  const { invocation } = read;
  const seen: Environment = { ...(invocation.cleared ? {} : request.env), ...Object.fromEntries(invocation.assigned) };
  const redirection = redirectionOf(read.adapter, seen, request.upstreams !== undefined);
  const adapter = { ...read.adapter, endpoint: redirection.endpoint };
  const command = { ...read, adapter };
  const kept = keepInLease(command);

  const chosenModel = choose('model', command, seen, request);
  const chosenEndpoint = choose('endpoint', command, seen, request);
  if (chosenEndpoint?.value.includes(COMPUTED)) throw uncertain('endpoint', command);
  const brokered = request.upstreams && chooseUpstreams(command, chosenEndpoint, seen, request.upstreams);
  const toldModel = tell('model', chosenModel, command);
  // A brokered agent is told of the broker alone, once it has a lease.
  const toldEndpoint = brokered ? {} : tell('endpoint', chosenEndpoint, command);
  const endpoint = brokered ? brokered.endpoint : heard('endpoint', chosenEndpoint, toldEndpoint, command);
  const isSentByProject = chosenEndpoint?.by === 'project' && (toldEndpoint.args || toldEndpoint.variables);
  const settings = [
    ...redirection.names,
    ...(adapter.otherModels?.variables ?? []),
    adapter.model?.variable,
    !brokered && adapter.endpoint?.variable,
  ];
  const inherited = Object.fromEntries(settings.flatMap((name) => (name ? [[name, request.env[name]]] : [])));
  const added = [kept, toldModel, toldEndpoint].flatMap(({ args = [] }) => args);

  return {
    adapter: { value: adapter.id, source: command.source },
    ...modelsOf(command, heard('model', chosenModel, toldModel, command), seen),
    endpoint: observed('endpoint', endpoint ?? redirection.usual),
    upstreams: brokered?.upstreams,
    projectEndpointFor: isSentByProject ? (adapter.broker?.providers ?? []) : undefined,
    argv: withArguments(command, added, `keeping it in its lease with \`${kept.args?.[0]}\``),
    variables: variablesOf({ ...inherited, ...kept.variables, ...toldModel.variables, ...toldEndpoint.variables }),
    decisive: [
      ...decisive('model', toldModel, command),
      ...(brokered ? [] : decisive('endpoint', toldEndpoint, command)),
      ...Object.keys(kept.variables ?? {}),
      ...redirection.names,
    ],
    neededKey: redirection.neededKey,
    usualKeys: adapter.usualKeys,
    directories: valuesOf(command.flags, ...(adapter.directoryFlags ?? []))
      .flatMap(({ value, source }) => (source.endsWith('directories') ? value.split(',') : value))
      .filter((path) => !path.includes(COMPUTED)),
  };
}

/** Where the main model is not certain it is unknown, and the one that was chosen is judged among the others. */
function modelsOf(command: AgentCommand, chosen: Choice | undefined, seen: Environment) {
  const { adapter, flags, invocation } = command;
  const { read, variables = [], inherit } = adapter.otherModels ?? {};
  const further = [...(read?.(flags) ?? []), ...variables.map((source) => ({ value: seen[source] ?? '', source }))];
  const named = [observed('model', chosen), ...further.filter(({ value }) => value !== inherit)];
  const isObscured = command.isKnown && !invocation.withArgs && adapter.model?.read?.(flags) === undefined;
  // A shell may work out a model, or a word that turns out to be a flag which names one.
  const words = [...flags.map(({ name }) => name), ...named.map(({ value }) => value)];
  const isCertain = !isObscured && !words.some((text) => text.includes(COMPUTED));
  if (!isCertain && chosen?.source === '--model') throw uncertain('model', command);
  const model = isCertain ? observed('model', chosen) : { value: '', source: 'not certain from the command' };
  const usesModel = adapter.id !== 'generic' && !isIdle(invocation);
  return { model, otherModels: usesModel ? distinctModels(named, model.value) : [], usesModel };
}

/** Each model that can be judged, once, without `main`. */
function distinctModels(models: readonly Observed[], main: string): Observed[] {
  const byName = new Map(models.toReversed().map((model) => [model.value, model]));
  return [...byName.values()].toReversed().filter(({ value }) => value && value !== main && !value.includes(COMPUTED));
}

function uncertain(axis: Axis, { adapter }: AgentCommand): UsageError {
  return new UsageError(`cannot tell which ${axis} the command would give ${adapter.id}`, {
    hint: `launch \`${adapter.programs[0]}\` itself, or write the ${axis} out among its arguments, with \`--\` before any that a shell works out`,
  });
}

/** A choice that a known agent cannot be told is not what runs. */
function heard(axis: Axis, choice: Choice | undefined, told: Attachment, command: AgentCommand): Choice | undefined {
  if (!choice?.untold || !command.isKnown || told.args || told.variables) return choice;
  if (choice.by === 'project') return undefined;
  if (!command.invocation.withArgs) throw uncertain(axis, command);
  throw new UsageError(`\`--${axis}\` cannot be passed on to ${command.adapter.id}`, {
    hint: `leave it out, and choose the ${axis} in the agent's own settings`,
  });
}

/** The agent's own flag, else ours, else the agent's variable, else the project's choice. */
function choose(axis: Axis, command: AgentCommand, seen: Environment, request: CommandRequest): Choice | undefined {
  const { read, variable } = command.adapter[axis] ?? {};
  const flag = request.flags[axis];
  const own = read?.(command.flags);
  const fromVariable = variable && seen[variable] ? { value: seen[variable], source: variable } : undefined;
  const inCommand = own ?? (variable && command.invocation.assigned.has(variable) ? fromVariable : undefined);
  if (flag && inCommand?.value.includes(COMPUTED)) throw uncertain(axis, command);
  if (flag && inCommand && inCommand.value !== flag) throw contradiction(axis, flag, inCommand);

  if (inCommand) return { ...inCommand, by: 'caller', untold: false };
  if (flag) return { value: flag, source: `--${axis}`, by: 'caller', untold: true };
  // A profile or a wrapper's own files could replace the variable, but not an argument.
  const isPinned = axis === 'model' && command.isKnown && Boolean(command.invocation.loads);
  if (fromVariable) return { ...fromVariable, by: 'caller', untold: isPinned };
  const { adapter: cli, [axis]: value } = request.project;
  const isForThisAgent = !cli || cli === command.adapter.id;
  return value && isForThisAgent ? { value, source: 'bernstein.yaml', by: 'project', untold: true } : undefined;
}

/** The arguments or the variable that give the agent a choice which it would not otherwise see. */
function tell(axis: Axis, choice: Choice | undefined, command: AgentCommand): Attachment {
  if (!choice?.untold) return {};
  const { write, variable } = command.adapter[axis] ?? {};
  const hasSecret = observed(axis, choice).value !== choice.value;
  const takesArgs = write && command.isKnown && command.invocation.withArgs;
  if (takesArgs && !hasSecret) return { args: write(choice.value, command.flags) };
  if (variable && overrides(command.invocation, variable)) {
    throw new UsageError(`the command removes \`${variable}\`, which carries the ${axis} of ${choice.source}`);
  }
  if (variable) return { variables: { [variable]: choice.value } };
  if (!takesArgs) return {};
  throw new UsageError(`the endpoint in ${choice.source} has a password or a query, which would show in \`ps\``, {
    hint: `${command.adapter.id} takes an endpoint only as an argument: put this one in its own settings`,
  });
}

/** An axis rests on the agent's variable unless an argument, or the command's own `env`, has the last word. */
function decisive(axis: Axis, told: Attachment, command: AgentCommand): string[] {
  const { read, variable } = command.adapter[axis] ?? {};
  if (!variable || told.args || read?.(command.flags) || overrides(command.invocation, variable)) return [];
  return [variable];
}

function observed(axis: Axis, choice: Observed | undefined): Observed {
  const { value, source } = choice ?? NOT_CHOSEN;
  return { value: axis === 'endpoint' ? publicEndpoint(value, source) : value, source };
}

function contradiction(axis: Axis, flag: string, own: Observed): UsageError {
  const ours = observed(axis, { value: flag, source: `--${axis}` }).value;
  const theirs = observed(axis, own).value;
  return new UsageError(`\`--${axis} ${ours}\` contradicts ${own.source}${theirs && `, which is \`${theirs}\``}`, {
    hint: `give the ${axis} once`,
  });
}
