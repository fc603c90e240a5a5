import { Command, CommanderError } from 'commander';
import { asSupervisorError, ERROR_KINDS } from '../common/errors.ts';
import { printable } from '../common/text.ts';
import { packageVersion } from '../system/package.ts';
import { printError } from './output.ts';

const COMMANDS = [
  'run',
  'shim',
  'serve',
  'status',
  'reload',
  'ps',
  'logs',
  'wait',
  'stop',
  'inspect',
  'admission',
  'doctor',
  'init',
  'validate',
  'acl',
  'task',
  'secret',
  'token',
  'audit',
  'mcp',
  'service',
  'internal',
];

async function main(args: string[]): Promise<void> {
  const program = new Command('bernstein-supervisor')
    .description('Launch AI coding agents through admission, an ACL lease, a credential filter and a storage-key scrub')
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(text.split('\n').map(printable).join('\n')) })
    .addHelpText('after', '\nExample:\n  bernstein-supervisor run --role backend -- claude -p "fix the build"');

  const named = COMMANDS.filter((name) => name === args[0]);
  if (named.length === 0) program.version(packageVersion());
  for (const name of named.length > 0 ? named : COMMANDS) {
    const loaded = await (async () => import(`./commands/${name}.ts`))().catch((error) => {
      if (named.length > 0) throw error;
    });
    loaded?.register(program);
  }
  await program.parseAsync(args, { from: 'user' });
}

main(process.argv.slice(2)).catch((error: unknown) => {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : ERROR_KINDS.usage.exit;
    return;
  }
  printError(error);
  process.exitCode = asSupervisorError(error).exitCode;
});
