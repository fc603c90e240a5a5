import { UsageError } from '../common/errors.ts';
import { ADAPTERS, adapterNamed } from './catalogue.ts';
import { readFlags } from './flags.ts';
import type { Adapter, Flag } from './types.ts';
import { type Invocation, unwrap } from './unwrap.ts';

/** A command line, read as its agent would read it. */
export interface AgentCommand {
  invocation: Invocation;
  adapter: Adapter;
  /** Where the adapter was seen. */
  source: string;
  /** Whether the program is the adapter's own. One that is only declared to be gets variables, never arguments. */
  isKnown: boolean;
  flags: readonly Flag[];
}

export function readCommand(argv: readonly string[], declared?: string): AgentCommand {
  const invocation = unwrap(argv);
  const { program, args } = invocation;
  const known = ADAPTERS.find((adapter) => adapter.programs.includes(program) || adapter.package === program);
  if (known && declared && declared !== known.id) {
    throw new UsageError(`\`--adapter ${declared}\` contradicts the command, which runs \`${known.id}\``, {
      hint: 'leave `--adapter` out: it is for programs that are not recognised',
    });
  }
  const adapter = known ?? adapterNamed(declared || 'generic');
  const flags = adapter.syntax ? readFlags(args, adapter.syntax) : [];
  if (known) return { invocation, adapter, source: 'the command', isKnown: true, flags };
  // A wrapper is likely to hand `--model` on, while its `-m` or `-c` is as likely to be Python's or the shell's.
  const long = flags.filter(({ name }) => name.startsWith('--'));
  return { invocation, adapter, source: declared ? '--adapter' : 'the command', isKnown: false, flags: long };
}
