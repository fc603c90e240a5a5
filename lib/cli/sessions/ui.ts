import { type Command, InvalidArgumentError } from 'commander';
import type { Client } from '../../client/client.ts';
import { isAgent } from '../../common/environment.ts';
import { asSupervisorError, RefusedError } from '../../common/errors.ts';
import { hideFromOwnUser } from '../../system/prctl.ts';
import { connectFrom } from '../connection.ts';
import { type ClientOptions, clientCommand, currentDirectory } from '../options.ts';
import { print, printDiagnostic } from '../terminal/output.ts';

export function register(program: Command): void {
  clientCommand(program, 'ui', "Serve a page that shows this project's agents, until it is told to stop", 'ui', false)
    .option('--port <number>', 'the port on 127.0.0.1 (default: a free one)', parsePort)
    .action(serveUntilStopped);
}

async function serveUntilStopped(options: ClientOptions & { port?: number }): Promise<void> {
  if (isAgent(process.env)) throw new RefusedError('an agent cannot serve the page');
  hideFromOwnUser();
  const stopping = new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
  const { servePage } = await import('../../ui/serve-page.ts');
  const { call, close } = lastingClient(options);
  try {
    // Whatever keeps the page from working is said here, at the terminal.
    await call('status', {});
    const shell = { variables: Object.keys(process.env), workdir: currentDirectory(options.workdir) };
    const page = await servePage({ call, shell }, options.port ?? 0);
    print(page.url);
    printDiagnostic('note', 'open that address in a browser; it works until this command ends');
    await stopping;
    await page.close();
  } finally {
    await close();
  }
}

/** When its supervisor goes away, the next call looks for one afresh: a restarted `serve`, or else an embedded one. */
function lastingClient(options: ClientOptions): Pick<Client, 'call' | 'close'> {
  let current: Promise<Client> | undefined;
  const close = async () => {
    const closing = current;
    current = undefined;
    await closing?.then((client) => client.close()).catch(() => {});
  };
  return {
    close,
    call(name, input, callOptions) {
      current ??= connectFrom(options).then(({ client }) => client);
      const used = current;
      const forget = () => void (used === current && close());
      const answer = used.then((client) => client.call(name, input, callOptions));
      used.catch(forget);
      answer.catch((error) => asSupervisorError(error).code === 'unavailable' && forget());
      return answer;
    },
  };
}

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a port, from 0 to 65535.');
}
