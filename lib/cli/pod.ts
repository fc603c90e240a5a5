import { UsageError } from '../common/errors.ts';
import { fetchLaunch } from '../launcher/pod.ts';
import { ownAgent } from './foreground.ts';
import { printDiagnostic } from './output.ts';

/** The shim as the container of a Job that `run --sandbox kubernetes` has made. */
export async function runInPod(argv: readonly string[], options: object): Promise<never> {
  // The package's image sets BERNSTEIN_USER for a shim that starts as root, which this pod's never does.
  if (argv.length > 0 || Object.keys(options).some((name) => name !== 'user')) {
    throw new UsageError(
      'with BERNSTEIN_LAUNCH_TOKEN the launch has been decided, so `shim` takes no command or option',
      {
        hint: 'that includes an option given by a variable of the image, such as BERNSTEIN_ROLE',
      },
    );
  }
  return ownAgent(async () => {
    const launch = await fetchLaunch(process.env, (warning) => printDiagnostic('warning', warning));
    return { ...launch, cwd: process.cwd() };
  });
}
