import { Client } from '../../client/client.ts';
import { httpTransport } from '../../client/http.ts';
import { sessionLink } from '../../client/link.ts';
import { UsageError } from '../../common/errors.ts';
import { fetchLaunch } from '../../kubernetes/pod.ts';
import { ownAgent } from './foreground.ts';

/** The shim as the container of a Job that `run --sandbox kubernetes` has made. */
export async function runInPod(argv: readonly string[], options: object): Promise<never> {
  // The package's image sets BERNSTEIN_USER for a shim that starts as root, which this pod's never does.
  if (argv.length > 0 || Object.keys(options).some((name) => name !== 'user')) {
    const message = 'with BERNSTEIN_LAUNCH_TOKEN the launch has been decided, so `shim` takes no command or option';
    throw new UsageError(message, {
      hint: 'that includes an option given by a variable of the image, such as BERNSTEIN_ROLE',
    });
  }
  const { env } = process;
  const { BERNSTEIN_SUPERVISOR_URL: address, BERNSTEIN_SESSION_ID: session } = env;
  if (!address || !session) {
    throw new UsageError('BERNSTEIN_LAUNCH_TOKEN needs BERNSTEIN_SUPERVISOR_URL and BERNSTEIN_SESSION_ID beside it');
  }
  return ownAgent(async (addToNote) => {
    const transport = await httpTransport(address, {}, env.BERNSTEIN_SUPERVISOR_CA);
    const client = new Client(transport, env.BERNSTEIN_LAUNCH_TOKEN?.trim() ?? '');
    const { plan, timeout_ms, ...pod } = await fetchLaunch(env, session, (input) => client.call('fetchPlan', input));
    const connection = { client, address, stateDir: undefined, directions: { address } };
    const link = { ...sessionLink(connection, addToNote), launch: async () => plan };
    return { ...pod, link, timeoutMs: timeout_ms, cwd: process.cwd() };
  });
}
