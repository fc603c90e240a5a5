import type { Client } from '../client/client.ts';
import { type Connection, type ConnectOptions, connect } from '../client/connect.ts';
import { isAgent } from '../common/environment.ts';
import { asSupervisorError, messageOf } from '../common/errors.ts';
import { identityOf } from '../policy/location.ts';
import { formerRoots } from '../store/former-roots.ts';
import { type ClientOptions, currentDirectory, locateProject } from './options.ts';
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

/** The options that reach this project's agents from before its root was moved, one set for each path that it has had. */
export function asBeforeMoves(options: ClientOptions): ClientOptions[] {
  const { env } = process;
  if (options.server !== undefined || env.BERNSTEIN_SUPERVISOR_URL || isAgent(env)) return [];
  const location = locateProject(options);
  return formerRoots({ ...location, identity: identityOf(location.root) }).map((workdir) => ({ ...options, workdir }));
}

/** Works on a session of this project, which may have been launched before its root was moved. */
export function whereverLaunched<Result>(
  options: ClientOptions,
  work: (options: ClientOptions) => Promise<Result>,
): Promise<Result> {
  const orElse = (tried: Promise<Result>, former: ClientOptions) =>
    tried.catch((error) => (asSupervisorError(error).code === 'not_found' ? work(former) : Promise.reject(error)));
  return asBeforeMoves(options).reduce(orElse, work(options));
}
