import type { Environment } from '../common/environment.ts';
import { RefusedError, SupervisorError } from '../common/errors.ts';
import type { KubernetesSettings } from '../policy/types.ts';
import { findProgram } from '../system/find-program.ts';
import { runHelper } from '../system/helper-program.ts';
import { HOST_LABEL, type JobOrder, jobManifest, secretManifest } from './manifests.ts';

/** One namespace, and the supervisor's environment, from which `kubectl` and its credential plugins find the rest. */
export type Cluster = Pick<KubernetesSettings, 'namespace' | 'kubeconfig' | 'context'> & { env: Environment };

/** Not `--request-timeout`, with which `kubectl` ignores the credentials of the pod that it runs in. */
const TIMEOUT_MS = 30_000;

const STATE_LINES =
  '{range .items[*]}{.metadata.name} {.metadata.deletionTimestamp} {.status.conditions[?(@.status=="True")].type}{"\\n"}{end}';

/** The Job comes first, since the Secret names it as its owner. Its pod waits for the Secret. */
export async function createJob(cluster: Cluster, order: JobOrder, token: string): Promise<void> {
  const create = (what: string, manifest: object) =>
    kubectl(cluster, `create the ${what}`, ['create', '--filename=-', '--output=jsonpath={.metadata.uid}'], manifest);
  const uid = await create('Job', jobManifest(order));
  await create("Job's Secret", secretManifest(order, uid, token));
}

/** The cluster then ends its pod. */
export async function deleteJob(cluster: Cluster, name: string): Promise<void> {
  await kubectl(cluster, 'delete the Job', ['delete', 'job', name, '--ignore-not-found', '--wait=false']);
}

/** A host's Jobs by name, but for those being deleted, each with whether it has finished. */
export async function listJobs(cluster: Cluster, host: string): Promise<Map<string, { finished: boolean }>> {
  const args = ['get', 'jobs', `--selector=${HOST_LABEL}=${host}`, `--output=jsonpath=${STATE_LINES}`];
  const lines = (await kubectl(cluster, 'list the Jobs', args)).split('\n').slice(0, -1);
  const jobs = lines.flatMap((line) => {
    const [name = '', deletedAt, ...conditions] = line.split(' ');
    const finished = conditions.includes('Complete') || conditions.includes('Failed');
    return deletedAt ? [] : [[name, { finished }] as const];
  });
  return new Map(jobs);
}

export function kubectlProgram(env: Environment): string {
  const program = findProgram('kubectl', env.PATH);
  if (program) return program;
  throw new RefusedError("`kubectl` is not on the supervisor's PATH", {
    hint: 'no other sandbox is used in its place',
  });
}

/** Manifests go by stdin, since one holds a token. */
async function kubectl(cluster: Cluster, purpose: string, args: readonly string[], input?: object): Promise<string> {
  const { env, namespace, kubeconfig, context } = cluster;
  const flags = Object.entries({ namespace, kubeconfig, context }).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}=${value}`],
  );
  const { stdout, stderr, failure } = await runHelper([kubectlProgram(env), ...args, ...flags], {
    env,
    input: JSON.stringify(input),
    timeoutMs: TIMEOUT_MS,
  });
  if (failure === undefined) return stdout;
  const said = stderr.split('\n').filter((line) => !/^([EWI]\d{4} |$)/.test(line));
  const why = said.join(' ').slice(0, 1000) || `it ${failure}`;
  throw new SupervisorError('failed', `kubectl could not ${purpose}: ${why}`);
}
