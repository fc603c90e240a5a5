import type { Command } from 'commander';
import { callOnce } from '../connection.ts';
import { type ClientOptions, clientCommand, commandGroup } from '../options.ts';
import { print, printDiagnostic, printJson } from '../terminal/output.ts';
import { printColumns } from '../terminal/table.ts';

export function register(program: Command): void {
  const example = 'token create user:ci --expires 90d';
  const group = commandGroup(program, 'token', 'Tokens for other people and for CI', example);

  clientCommand(group, 'create <principal>', 'Print a new token, for use as BERNSTEIN_SUPERVISOR_TOKEN', example)
    .option('--expires <duration>', 'how long it lasts (default: 30d)')
    .action(async (principal: string, options: ClientOptions & { expires?: string }) => {
      const created = await callOnce(options, 'createToken', { principal, expires: options.expires });
      if (options.json) return printJson(created);
      print(created.token);
      printDiagnostic('note', `token ${created.id} expires at ${created.expires_at}, and is not shown again`);
    });

  clientCommand(group, 'list', 'List the tokens, by id', 'token list').action(async (options: ClientOptions) => {
    const tokens = await callOnce(options, 'listTokens', {});
    if (options.json) return printJson(tokens);
    printColumns(tokens, { ID: 'id', PRINCIPAL: 'principal', CREATED: 'created_at', EXPIRES: 'expires_at' });
  });

  clientCommand(group, 'revoke <id>', 'Revoke a token at once', 'token revoke 3f9a1c07be42').action(
    async (id: string, options: ClientOptions) => {
      const revoked = await callOnce(options, 'revokeToken', { id });
      if (options.json) printJson(revoked);
    },
  );
}
