import type { KubernetesSettings } from '../policy/types.ts';

/** All that goes into the manifests. The command and its environment do not: the pod fetches those. */
export interface JobOrder {
  sessionId: string;
  host: string;
  settings: KubernetesSettings;
  /** How the pod reaches the supervisor, and the certificate authority to trust there. */
  url: string;
  ca: string | undefined;
  timeoutMs: number | undefined;
  stopGraceMs: number;
}

export const HOST_LABEL = 'bernstein-supervisor/host';

/** A finished Job stays this long, for `kubectl logs`. */
const KEEP_FINISHED_SECONDS = 3600;

/** The shim reports the exit once the agent's own grace is over. */
const REPORT_SECONDS = 5;

/** A role may hold capitals and more, which a Kubernetes name may not. The session id's random end keeps it unique. */
export function jobName(sessionId: string): string {
  const plain = sessionId.toLowerCase().replace(/[^a-z0-9]/g, '-');
  return `bernstein-${plain.slice(-48)}`;
}

/** One pod, tried once, at the `restricted` Pod Security level and with no way into the cluster's API. */
export function jobManifest(order: JobOrder) {
  const { sessionId, settings, url, ca, timeoutMs, stopGraceMs } = order;
  const metadata = metadataOf(order);
  const { name, labels, annotations } = metadata;
  const graceSeconds = seconds(stopGraceMs) + REPORT_SECONDS;
  const container = {
    name: 'agent',
    image: settings.image,
    command: ['bernstein-supervisor', 'shim'],
    env: [
      { name: 'BERNSTEIN_SUPERVISOR_URL', value: url },
      ...(ca === undefined ? [] : [{ name: 'BERNSTEIN_SUPERVISOR_CA', value: ca }]),
      { name: 'BERNSTEIN_SESSION_ID', value: sessionId },
      { name: 'BERNSTEIN_LAUNCH_TOKEN', valueFrom: { secretKeyRef: { name, key: 'token' } } },
    ],
    resources: settings.resources,
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
  };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata,
    spec: {
      backoffLimit: 0,
      // The shim keeps the time limit. This one is for a shim that cannot.
      activeDeadlineSeconds: timeoutMs && seconds(settings.startTimeoutMs + timeoutMs) + graceSeconds,
      ttlSecondsAfterFinished: KEEP_FINISHED_SECONDS,
      template: {
        metadata: { labels, annotations },
        spec: {
          restartPolicy: 'Never',
          automountServiceAccountToken: false,
          enableServiceLinks: false,
          terminationGracePeriodSeconds: graceSeconds,
          securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
          containers: [container],
        },
      },
    },
  };
}

/** The cluster removes it along with the Job that owns it. */
export function secretManifest(order: JobOrder, jobUid: string, token: string) {
  const owner = { apiVersion: 'batch/v1', kind: 'Job', name: jobName(order.sessionId), uid: jobUid };
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { ...metadataOf(order), ownerReferences: [owner] },
    immutable: true,
    stringData: { token },
  };
}

function metadataOf({ sessionId, host, settings }: JobOrder) {
  return {
    name: jobName(sessionId),
    namespace: settings.namespace,
    labels: { 'app.kubernetes.io/managed-by': 'bernstein-supervisor', [HOST_LABEL]: host },
    annotations: { 'bernstein-supervisor/session': sessionId },
  };
}

function seconds(milliseconds: number): number {
  return Math.ceil(milliseconds / 1000);
}
