import { UsageError } from '../../common/errors.ts';
import { programName } from '../../common/names.ts';
import { adapterNamed } from './catalogue.ts';
import { readArguments } from './flags.ts';
import type { Adapter, Arguments } from './types.ts';
import { type Invocation, unwrap } from './unwrap.ts';

/** A command line, read as its agent would read it. */
export interface AgentCommand extends Arguments {
  argv: readonly string[];
  invocation: Invocation;
  adapter: Adapter;
  /** Where the adapter was seen. */
  source: string;
  /** Whether the program is the adapter's own. One that is only declared to be gets variables, never arguments. */
  isKnown: boolean;
}

export function readCommand(argv: readonly string[], declared?: string): AgentCommand {
  const invocation = theInvocation(argv);
  const known = invocation.agent;
  if (known && declared && declared !== known.id) {
    throw new UsageError(`\`--adapter ${declared}\` contradicts the command, which runs \`${known.id}\``, {
      hint: 'leave `--adapter` out: it is for programs that are not recognised',
    });
  }
  const adapter = known ?? adapterNamed(declared || 'generic');
  const { flags, operands } = readArguments(
    known || adapter.syntax ? invocation.args : [],
    adapter.syntax ?? { valued: [] },
  );
  if (known) return { argv, invocation, adapter, source: 'the command', isKnown: true, flags, operands };
  // A wrapper is likely to hand `--model` on, while its `-m` or `-c` is as likely to be Python's or the shell's.
  const long = flags.filter(({ name }) => name.startsWith('--'));
  const source = declared ? '--adapter' : 'the command';
  return { argv, invocation, adapter, source, isKnown: false, flags: long, operands: [] };
}

/** The command with arguments added for its agent. `purpose` names what needs them. */
export function withArguments(command: AgentCommand, added: readonly string[], purpose: string): string[] {
  const { argv, invocation, isKnown, adapter } = command;
  if (added.length === 0) return [...argv];
  if (isKnown && invocation.withArgs) return invocation.withArgs(added);
  const wrapper = invocation.obscuredBy?.replaceAll('/', ' ') ?? programName(argv);
  throw new UsageError(`${purpose} adds arguments to ${adapter.id}, and cannot tell where \`${wrapper}\` takes them`, {
    hint: `launch \`${adapter.programs[0]}\` itself; if that word is only data here, write it as \`--option=WORD\` or \`WORD/\`, or put the command in a script`,
  });
}

/** Whether a known agent is only asked about itself, or to manage its own set-up. */
export function isIdle({ agent, args }: Invocation): boolean {
  if (!agent) return false;
  if (args.length === 1 && /^(--version|--help|-h)$/.test(args[0] ?? '')) return true;
  return agent.idle?.some((start) => start.split(' ').every((word, index) => word === args[index])) ?? false;
}

/** One lease is for one agent. A script whose agents are all idle is there for its other commands. */
function theInvocation(argv: readonly string[]): Invocation {
  const [first, second] = unwrap(argv).filter((invocation) => !(invocation.isInScript && isIdle(invocation)));
  if (first && second) {
    const agents = `${first.agent?.id} and then ${second.agent?.id}`;
    throw new UsageError(`the script runs ${agents}, and a launch is judged as one agent`, {
      hint: 'give each its own `bernstein-supervisor run`',
    });
  }
  return first ?? { program: argv[0] ?? '', args: [], assigned: new Map(), cleared: false, depth: 0 };
}
