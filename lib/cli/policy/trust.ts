import { type Command, Option } from 'commander';
import type { Client } from '../../client/client.ts';
import { showItem } from '../../common/consent.ts';
import { withClient } from '../connection.ts';
import { type ClientOptions, clientCommand, currentDirectory } from '../options.ts';
import { ask, canAsk } from '../terminal/ask.ts';
import { FOUND_SOMETHING, print, printDiagnostic, printJson } from '../terminal/output.ts';
import { printColumns } from '../terminal/table.ts';
import { questionsAbout } from './consent.ts';

type Options = ClientOptions & { yes?: boolean; list?: boolean; revoke?: boolean };

export function register(program: Command): void {
  clientCommand(program, 'trust', "Show what this project's files ask for, and consent to it", 'trust --list')
    .option('-y, --yes', 'consent to all that is pending, without asking')
    .addOption(new Option('--list', 'list what has been consented to').conflicts(['yes', 'revoke']))
    .addOption(new Option('--revoke', 'take back every consent for this project').conflicts('yes'))
    .action((options: Options) =>
      withClient(options, (client) => (options.list ? list : options.revoke ? revoke : review)(client, options)),
    );
}

async function review(client: Client, { yes, json }: Options): Promise<void> {
  const pending = await client.call('pendingTrust', {
    variables: Object.keys(process.env),
    workdir: currentDirectory(),
  });
  const questions = questionsAbout(pending);
  const isAsking = !yes && !json && canAsk();
  let granted = 0;
  for (const { lines, question, items, change } of questions) {
    if (!isAsking && !json) print(...lines);
    if (!(isAsking ? await ask(lines, question) : yes)) continue;
    await client.call('grantTrust', { items, change });
    granted++;
  }

  if (granted < questions.length) process.exitCode = FOUND_SOMETHING;
  if (json) printJson({ ...pending, granted: granted > 0 });
  else if (questions.length === 0) print('Nothing is pending.');
  else if (granted > 0) print('Recorded. `trust --revoke` takes consent back.');
  else if (!isAsking) printDiagnostic('note', 'nothing was recorded; run this at a terminal, or add --yes');
}

async function list(client: Client, { json }: Options): Promise<void> {
  const items = await client.call('listTrust', {});
  if (json) printJson(items);
  else printColumns(items, { SINCE: 'granted_at', CONSENT: showItem });
}

async function revoke(client: Client, { json }: Options): Promise<void> {
  const revoked = await client.call('listTrust', {});
  await client.call('revokeTrust', {});
  if (json) printJson({ revoked });
  else print(...revoked.map((item) => `Revoked ${showItem(item)}`), 'Running agents keep what they were given.');
}
