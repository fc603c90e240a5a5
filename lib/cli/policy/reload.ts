import type { Command } from 'commander';
import { withClient } from '../connection.ts';
import { type ClientOptions, clientCommand } from '../options.ts';
import { print, printJson } from '../terminal/output.ts';

export function register(program: Command): void {
  clientCommand(program, 'reload', 'Read the policy files again, accepting one that is now empty', 'reload').action(
    async (options: ClientOptions) => {
      const result = await withClient(options, (client) => client.call('reload', {}));
      const policy = `policy ${result.hash.slice(0, 12)}`;
      if (options.json) printJson(result);
      else
        print(
          result.running
            ? `${policy} is in force`
            : `${policy} is valid; no supervisor is running, so each command reads it anew`,
        );
    },
  );
}
