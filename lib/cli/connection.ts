import type { Client } from '../client/client.ts';
import { type Connection, type ConnectOptions, connect } from '../client/connect.ts';
import { messageOf } from '../common/errors.ts';
import type { RouteName } from '../protocol/routes.ts';
import type { Input } from '../server/handlers/index.ts';
import { type ClientOptions, currentDirectory } from './options.ts';
import { printDiagnostic } from './terminal/output.ts';

type Options = ClientOptions & Pick<ConnectOptions, 'runningOnly' | 'isUrgent'>;

export function connectFrom({ workdir, config, server, runningOnly, isUrgent }: Options): Promise<Connection> {
  const onFault = (error: unknown) => printDiagnostic('warning', messageOf(error));
  const cwd = currentDirectory(workdir);
  return connect({ cwd, env: process.env, workdir, config, server, runningOnly, isUrgent, onFault });
}

export async function withClient<Result>(options: Options, work: (client: Client) => Promise<Result>): Promise<Result> {
  const { client } = await connectFrom(options);
  try {
    return await work(client);
  } finally {
    await client.close();
  }
}

export function callOnce<Name extends RouteName>(options: Options, name: Name, input: Input<Name>) {
  return withClient(options, (client) => client.call(name, input));
}
