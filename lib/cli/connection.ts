import type { Client } from '../client/client.ts';
import { messageOf } from '../common/errors.ts';
import { type Connection, type ConnectOptions, connect } from '../launcher/connect.ts';
import type { ClientOptions } from './options.ts';
import { printDiagnostic } from './output.ts';

type Options = ClientOptions & Pick<ConnectOptions, 'runningOnly'>;

export function connectFrom({ workdir, config, server, runningOnly }: Options): Promise<Connection> {
  const onFault = (error: unknown) => printDiagnostic('warning', messageOf(error));
  return connect({ cwd: process.cwd(), env: process.env, workdir, config, server, runningOnly, onFault });
}

export async function withClient<Result>(options: Options, work: (client: Client) => Promise<Result>): Promise<Result> {
  const { client } = await connectFrom(options);
  try {
    return await work(client);
  } finally {
    await client.close();
  }
}
