import type { Client } from '../../client/client.ts';
import { sessionPages } from '../../client/pages.ts';
import { isAgent } from '../../common/environment.ts';
import { asSupervisorError, messageOf, SupervisorError, UsageError } from '../../common/errors.ts';
import { isSessionId, refuseToken } from '../../common/names.ts';
import { identityOf } from '../../policy/location.ts';
import type { Output } from '../../server/handlers/index.ts';
import { formerRoots } from '../../store/former-roots.ts';
import { withClient } from '../connection.ts';
import type { ClientOptions } from '../options.ts';
import { locateProject } from '../options.ts';
import { printDiagnostic } from '../terminal/output.ts';

const SHOWN = 5;

/**
 * The id of the session that a person means: by its id, its name, or the start of its id and of no other. A name means
 * the session that has it now, or else the last one that had it.
 */
export async function sessionIdOf(client: Client, handle: string): Promise<string> {
  // Taken as it is, so that whoever may stop a session but not list it can still do so.
  if (isSessionId(handle)) return handle;
  if (handle === '') throw new UsageError('the session is empty', { hint: 'give an id, the start of one, or a name' });
  refuseToken('session id', handle);
  const searches = [
    { name: handle },
    { name: handle, all: 'true', limit: '1' },
    { prefix: handle, all: 'true' },
  ] as const;
  for (const search of searches) {
    const found = await client.call('listSessions', { order: 'newest', limit: `${SHOWN + 1}`, ...search });
    const ids = found.map(({ session_id }) => session_id);
    if (ids.length > 1) {
      const some = ids.slice(0, SHOWN).join(', ') + (ids.length > SHOWN ? ' and more' : '');
      throw new UsageError(`\`${handle}\` fits several sessions: ${some}`, { hint: 'give the id' });
    }
    if (ids[0] !== undefined) return ids[0];
  }
  throw new SupervisorError('not_found', `there is no session \`${handle}\``, {
    hint: '`ps --all` shows the sessions',
  });
}

/** Hands over the project's sessions a page at a time, with those launched before its root was moved. */
export async function eachPage(
  options: ClientOptions,
  all: boolean,
  take: (page: Output<'listSessions'>) => void,
): Promise<void> {
  const list = (place: ClientOptions) =>
    withClient(place, async (client) => {
      for await (const page of sessionPages(client, { all: all ? 'true' : undefined })) take(page);
    });
  await list(options);
  for (const former of asBeforeMoves(options)) {
    await list(former).catch((error) =>
      printDiagnostic('warning', `cannot list the agents launched in ${former.workdir}: ${messageOf(error)}`),
    );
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
