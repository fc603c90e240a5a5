import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Environment, Variables } from '../common/environment.ts';
import { asSupervisorError, errnoOf } from '../common/errors.ts';
import { monotonicMs } from '../system/clock.ts';
import { readIfPresent } from '../system/files.ts';
import type { Handover } from './jobs.ts';
import { machineVariables } from './variables.ts';

/** A new pod's network may take a moment, and so may the supervisor's database. */
const WAIT_FOR_SUPERVISOR_MS = 30_000;

/** `hostEnv` is the pod's environment, with the supervisor's certificate authority among those to trust. */
type PodLaunch = Handover & { hostEnv: Environment; close(): void };

type Fetch = (input: { session: string; env: Variables }) => Promise<Handover>;

/** Trades the launch token in a Job's environment for the plan that the supervisor has kept for it. */
export async function fetchLaunch(env: Environment, session: string, fetch: Fetch): Promise<PodLaunch> {
  const ca = env.BERNSTEIN_SUPERVISOR_CA;
  // Before the token is spent, so that the plan is not lost to a disk that cannot be written.
  const trust = ca === undefined ? undefined : writeAuthorities(ca, env);
  const close = () => trust && rmSync(trust.directory, { recursive: true, force: true });
  const hostEnv = { ...env, ...(trust && { NODE_EXTRA_CA_CERTS: trust.path }) };
  try {
    return { ...(await patiently(() => fetch({ session, env: machineVariables(hostEnv) }))), hostEnv, close };
  } catch (error) {
    close();
    throw error;
  }
}

/** The agent's own calls to the supervisor need the authority in a file, beside any that the image names. */
function writeAuthorities(ca: string, { NODE_EXTRA_CA_CERTS }: Environment) {
  const others = (NODE_EXTRA_CA_CERTS && readIfPresent(NODE_EXTRA_CA_CERTS)) ?? '';
  const directory = mkdtempSync(join(tmpdir(), 'bernstein-ca-'));
  const path = join(directory, 'ca.pem');
  writeFileSync(path, `${ca}\n${others}`);
  return { directory, path };
}

/** A refusal is final, and so is a certificate that cannot be trusted. */
async function patiently(fetch: () => Promise<Handover>): Promise<Handover> {
  const deadline = monotonicMs() + WAIT_FOR_SUPERVISOR_MS;
  for (;;) {
    try {
      return await fetch();
    } catch (error) {
      const { code, cause } = asSupervisorError(error);
      const isTls = /CERT|SSL|TLS|SIGNATURE/.test(errnoOf(cause) ?? '');
      if (code !== 'unavailable' || isTls || monotonicMs() > deadline) throw error;
      await delay(500);
    }
  }
}
