import type { Command } from 'commander';
import { callOnce } from '../connection.ts';
import { type ClientOptions, clientCommand, commandGroup } from '../options.ts';
import { print, printJson } from '../terminal/output.ts';

export function register(program: Command): void {
  const example = 'secret get DEPLOY_TOKEN';
  const group = commandGroup(program, 'secret', 'Secrets that the supervisor holds', example);
  clientCommand(group, 'get <name>', 'Print a secret; needs read on /fleet/secret/NAME', example).action(
    async (name: string, options: ClientOptions) => {
      const secret = await callOnce(options, 'readSecret', { secret: name });
      if (options.json) printJson(secret);
      else print(secret.value);
    },
  );
}
