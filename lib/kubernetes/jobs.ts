import type { Variables } from '../common/environment.ts';
import { asSupervisorError, SupervisorError } from '../common/errors.ts';
import { type Admitted, launch } from '../launch/launch.ts';
import { hidePasswords } from '../launch/network.ts';
import type { Hub, LaunchPlan } from '../launch/plan.ts';
import { filterEnvironment } from '../rules/credentials/filter.ts';
import { entriesOf, scrub, scrubEntries } from '../rules/credentials/scrub.ts';
import type { Supervisor } from '../sessions/supervisor.ts';
import type { JobSession } from '../store/sessions.ts';
import { newToken } from '../store/tokens.ts';
import { monotonicMs } from '../system/clock.ts';
import { type Cluster, createJob, deleteJob, listJobs } from './cluster.ts';
import { type JobOrder, jobName } from './manifests.ts';
import { type JobLaunch, prepareJob } from './order.ts';
import { machineVariables } from './variables.ts';

/** What a pod gets for its launch token. */
export type Handover = { plan: LaunchPlan; timeout_ms?: number };

type Launched = { isCreated: boolean; waiting?: Admitted & { timeoutMs?: number } };

/** The lease has ended by then, so the pod of a Job that is slow to go has no rights. */
const RETRY_DELETION_MS = 30_000;

/** Keeps this host's Kubernetes Jobs and their leases in step. */
export class Jobs {
  readonly #supervisor: Supervisor;
  /** The Jobs that this process has launched. A plan holds keys, so it waits for its pod here and nowhere else. */
  readonly #launched = new Map<string, Launched>();
  readonly #retryAt = new Map<string, number>();
  readonly #fault = (error: unknown) => void this.#supervisor.emit('fault', error);

  constructor(supervisor: Supervisor) {
    this.#supervisor = supervisor;
  }

  /** The pipeline decides first, so a refusal never reaches the cluster. */
  async launch(hub: Hub, asked: JobLaunch): Promise<LaunchPlan> {
    const { leases } = this.#supervisor;
    const prepared = await prepareJob(this.#supervisor, asked);
    const admitted = await launch(this.#supervisor, hub, prepared.launch);
    const { plan } = admitted;
    const { session_id: id } = plan;
    const job: Launched = { isCreated: false, waiting: { ...admitted, timeoutMs: asked.timeoutMs } };
    this.#launched.set(id, job);
    try {
      await this.#create({ ...prepared.order, sessionId: id });
      return plan;
    } catch (error) {
      // Half a Job may be left. The next check deletes it.
      this.#launched.delete(id);
      await leases.hear(id, { next: 'nothing', exit: { code: asSupervisorError(error).exitCode, signal: null } });
      throw error;
    } finally {
      job.isCreated = true;
    }
  }

  /**
   * Spends the session's launch token. From here on the pod renews the lease like any remote runner. Only now are the
   * pod's own variables known, so its environment is scrubbed here.
   */
  async handOver(id: string, podEnv: Variables): Promise<Handover> {
    const job = this.#launched.get(id);
    const waiting = job?.waiting;
    if (job === undefined || waiting === undefined) {
      throw new SupervisorError('conflict', `this supervisor holds no plan for \`${id}\``, {
        hint: 'a plan is fetched once, from the supervisor that launched it, and does not outlast a restart of that',
      });
    }
    await this.#supervisor.store.transaction(async ({ tokens, sessions }) => {
      if (!(await tokens.spendLaunch(id)))
        throw new SupervisorError('unauthenticated', 'the launch token has been used');
      await sessions.expireIn(id, waiting.plan.lease_ttl_ms);
    });
    job.waiting = undefined;
    const { plan, scopes, timeoutMs } = waiting;
    const launched = entriesOf(plan.env, 'the launch').map((each) => ({
      ...each,
      isKey: plan.keys.includes(each.name),
    }));
    // Even in a pod, a name in `known_keys` reaches the agent only by a grant.
    const entries = filterEnvironment(scopes, machineVariables(podEnv), launched);
    const opensDatabase = this.#supervisor.store.sharing?.opensDatabase;
    const { network, entries: proxied, warnings } = hidePasswords(scrubEntries(entries, opensDatabase), true);
    const { env } = scrub([...entries, ...proxied], opensDatabase);
    return { plan: { ...plan, env, network, warnings: [...plan.warnings, ...warnings] }, timeout_ms: timeoutMs };
  }

  /** Deletes the Jobs whose leases have ended, and ends the leases whose Jobs have. */
  async check(): Promise<void> {
    const sessions = await this.#sessions();
    for (const namespace of new Set(sessions.map((session) => session.job_namespace))) {
      const here = sessions.filter((session) => session.job_namespace === namespace);
      await this.#checkNamespace(namespace, here).catch(this.#fault);
    }
  }

  /** So that `stop` need not wait for the next check. */
  async clearStopped(id: string): Promise<void> {
    const session = (await this.#sessions()).find((candidate) => candidate.id === id);
    if (session) await this.#clear(session).catch(this.#fault);
  }

  async #create(order: JobOrder): Promise<void> {
    const { sessionId: id, settings } = order;
    const token = newToken('launch');
    await this.#supervisor.store.transaction(async ({ sessions, tokens }) => {
      const expires_at = Date.now() + settings.startTimeoutMs;
      await tokens.add(token, { kind: 'launch', principal: `launch:${id}`, session_id: id, expires_at });
      await sessions.expireIn(id, settings.startTimeoutMs);
      await sessions.update(id, { job_namespace: settings.namespace });
    });
    await createJob({ ...settings, env: this.#supervisor.location.env }, order, token);
  }

  async #checkNamespace(namespace: string, sessions: readonly JobSession[]): Promise<void> {
    const { leases, store } = this.#supervisor;
    const isOver = ({ id, state, waiting }: JobSession) =>
      state !== 'running' || (waiting > 0 && !this.#launched.has(id));
    const [over, running] = [sessions.filter(isOver), sessions.filter((session) => !isOver(session))];
    for (const session of over) await this.#clear(session).catch(this.#fault);
    if (running.length === 0) return;

    const jobs = await listJobs(await this.#cluster(namespace), store.host);
    for (const { id } of running) {
      const job = jobs.get(jobName(id));
      // The pod of a deleted Job may still report its exit. That of a finished one cannot, and its log says why.
      if (job === undefined) await leases.stop(id, 'lost');
      else if (job.finished) await leases.hear(id, { next: 'nothing' }).then(() => this.#forget(id));
    }
  }

  /** For a session whose lease has ended, or whose plan was lost with an earlier supervisor. */
  async #clear({ id, reason, pid, job_namespace }: JobSession): Promise<void> {
    this.#launched.delete(id);
    // No pod has started an agent, so none will report an exit.
    if (pid === null) await this.#supervisor.leases.hear(id, { next: 'nothing' });
    // A pod that ended by itself is left for `kubectl logs`.
    if (reason === 'exit' || reason === 'timeout') return this.#forget(id);
    if (monotonicMs() < (this.#retryAt.get(id) ?? 0)) return;
    this.#retryAt.set(id, monotonicMs() + RETRY_DELETION_MS);
    await deleteJob(await this.#cluster(job_namespace), jobName(id));
    await this.#forget(id);
  }

  async #forget(id: string): Promise<void> {
    this.#retryAt.delete(id);
    this.#launched.delete(id);
    await this.#supervisor.store.transaction(({ sessions }) => sessions.update(id, { job_namespace: null }));
  }

  /** Not those still being created, which a listing would miss and a deletion would come too early for. */
  async #sessions(): Promise<JobSession[]> {
    const { sessions, host } = this.#supervisor.store;
    return (await sessions.withJobs(host)).filter(({ id }) => this.#launched.get(id)?.isCreated !== false);
  }

  async #cluster(namespace: string): Promise<Cluster> {
    const { policy, location } = this.#supervisor;
    const { kubernetes } = (await policy.access()).settings;
    // Left to itself, `kubectl` might ask some other cluster, and find every Job gone.
    if (kubernetes) return { ...kubernetes, namespace, env: location.env };
    throw new SupervisorError('failed', 'there are Jobs to look after, but the settings have no `kubernetes:` block');
  }
}
