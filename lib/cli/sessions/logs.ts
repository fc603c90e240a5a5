import { isatty } from 'node:tty';
import type { Command } from 'commander';
import { UsageError } from '../../common/errors.ts';
import { printable } from '../../common/text.ts';
import { type ClientOptions, clientCommand } from '../options.ts';
import { print, printDiagnostic, write } from '../terminal/output.ts';
import { sessionIdOf } from './find.ts';
import { poll } from './follow.ts';

export function register(program: Command): void {
  clientCommand(
    program,
    'logs <session>',
    "Print a detached agent's output, through its restarts",
    'logs -f backend-1f2e3d4c',
    'print one JSON object for each piece',
  )
    .option('-f, --follow', 'keep printing until it ends')
    .action(printLog);
}

async function printLog(handle: string, options: ClientOptions & { follow?: boolean }): Promise<void> {
  let session = '';
  let offset = 0;
  const decoder = new TextDecoder();
  const show = (bytes: Buffer) => {
    if (options.json)
      return print(printable(JSON.stringify({ session_id: session, text: decoder.decode(bytes, { stream: true }) })));
    // A pipe gets the bytes as they were. A terminal would obey the agent's escape codes.
    write(1, isatty(1) ? decoder.decode(bytes, { stream: true }).replace(/[^\n\t]+/g, printable) : bytes);
  };

  await poll(options, async (client) => {
    session ||= await sessionIdOf(client, handle);
    for (;;) {
      const part = await client.call('readLog', { session, offset: String(offset) });
      const { detached, restarted_as, ended_at, state } = part.session;
      if (!detached && state !== 'refused')
        throw new UsageError(`${session} ran in the foreground, so its output was not kept`);
      if (part.offset > offset)
        printDiagnostic('note', `${part.offset - offset} bytes of older output have been rotated away`);
      const bytes = Buffer.from(part.base64, 'base64');
      offset = part.offset + bytes.length;
      if (bytes.length > 0) show(bytes);
      else if (restarted_as !== null) [session, offset] = [restarted_as, 0];
      else return ended_at !== null || !options.follow ? true : undefined;
    }
  });
}
