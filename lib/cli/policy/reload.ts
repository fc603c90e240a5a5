import type { Command } from 'commander';
import { callOnce } from '../connection.ts';
import { type ClientOptions, clientCommand } from '../options.ts';
import { print, printJson } from '../terminal/output.ts';

export function register(program: Command): void {
  clientCommand(program, 'reload', 'Read the policy files again, accepting one that is now empty', 'reload').action(
    async (options: ClientOptions) => {
      const result = await callOnce(options, 'reload', {});
      const state = result.running ? 'in force' : 'valid; no supervisor is running, so each command reads it anew';
      if (options.json) printJson(result);
      else print(`policy ${result.hash.slice(0, 12)} is ${state}`);
    },
  );
}
