import * as z from 'zod/mini';
import { SupervisorError, UsageError } from '../../common/errors.ts';
import { RUNNER_REASONS } from '../../common/session.ts';
import { text } from '../../common/validate.ts';
import { jobName } from '../../kubernetes/manifests.ts';
import type { SpawnAccount } from '../../launch/verdict.ts';
import { HELD_WARNING } from '../../policy/in-force.ts';
import { budgetWarnings, spendingInList, spendingOf } from '../../sessions/budgets.ts';
import { viewSession } from '../../sessions/session-views.ts';
import type { Using } from '../../sessions/supervisor.ts';
import { standingForLaunch } from '../../sessions/trust.ts';
import { policyIfValid } from '../../sessions/upkeep.ts';
import { readAgentLog } from '../../store/agent-log.ts';
import { isSandboxed, type Session, type SessionQuery } from '../../store/sessions.ts';
import { mapItems } from '../answer.ts';
import { handler } from '../handler.ts';
import { count } from '../paging.ts';

const session = () => ({ session: z.string() });

export const SESSION_HANDLERS = {
  listSessions: handler(
    () => ({
      all: z.optional(z.stringbool()),
      name: z.optional(text(256, 1)),
      prefix: z.optional(text(256, 1)),
      order: z.optional(z.enum(['oldest', 'newest'])),
      after: z.optional(text(512, 1)),
      limit: count(1),
    }),
    async ({ supervisor, permitted }, { all, order, after, ...filters }) => {
      const { sessions } = supervisor.store;
      const among = permitted();
      if (after === undefined)
        for await (const one of sessions.list({ among, unfinished: true })) await supervisor.leases.reconcile(one);
      const policy = await policyIfValid(supervisor);
      const query = { ...filters, among, unfinished: !all, newestFirst: order === 'newest', after: placeOf(after) };
      return mapItems(sessions.list(query), async (one) =>
        Object.assign(viewSession(one, policy), await spendingInList(supervisor.store, one)),
      );
    },
  ),

  showSession: handler(session, async ({ supervisor }, { session: id }) => {
    const current = await currentSession(supervisor, id);
    return {
      ...viewSession(current, await policyIfValid(supervisor)),
      account: await accountOf(supervisor, id),
      egress: await supervisor.store.egress.of(id),
      broker_usage: await supervisor.store.brokerUsage.of(id),
      ...(await spendingOf(supervisor.store, current)),
    };
  }),

  readLog: handler(
    () => ({ ...session(), offset: count(0) }),
    async ({ supervisor }, { session: id, offset = 0 }) => {
      // The session first: if it had finished by then, the log that is read next is whole.
      const current = await currentSession(supervisor, id);
      const view = viewSession(current, await policyIfValid(supervisor));
      requireLogHere(supervisor, current);
      const part = readAgentLog(supervisor.location.stateDir, id, offset);
      return { session: view, offset: part.offset, base64: part.bytes.toString('base64') };
    },
  ),

  stopSession: handler(session, async ({ supervisor, access, service }, { session: id }) => {
    await supervisor.leases.stop(id, 'stop', access.caller.principal);
    await service?.jobs.clearStopped(id);
    return viewSession(await currentSession(supervisor, id), await policyIfValid(supervisor));
  }),

  reportSession: handler(
    () => ({
      ...session(),
      pid: z.optional(z.int()),
      reason: z.optional(z.enum(RUNNER_REASONS)),
      exit: z.optional(
        z.strictObject({ code: z.nullable(z.int()), signal: z.nullable(z.string().check(z.regex(/^SIG\w{1,12}$/))) }),
      ),
      next: z.optional(z.enum(['restart', 'nothing'])),
    }),
    async ({ supervisor }, { session: id, ...report }) => {
      const { store, leases } = supervisor;
      // A guard knows only that its runner died. The runner's file may know more.
      if (report.reason === 'lost') await leases.reconcile(await store.sessions.require(id));
      await leases.hear(id, report);
      return { warnings: report.next ? await closingWarnings(supervisor, id) : [] };
    },
  ),

  watchSession: handler(
    () => ({ ...session(), wait: z.optional(z.boolean()) }),
    async ({ supervisor, listener, signal }, { session: id, wait }) => ({
      ended: await supervisor.leases.watch(id, { local: listener !== 'network', wait, signal }),
    }),
  ),
};

/** A place in the order, and not only an id, since that session may have been pruned by the next page. */
function placeOf(after: string | undefined): SessionQuery['after'] {
  if (after === undefined) return undefined;
  const [time = '', id] = after.split(',');
  const started_at = Date.parse(time);
  if (id && !Number.isNaN(started_at)) return { started_at, id };
  throw new UsageError("`after` must be a session's `started_at`, a comma, and its `session_id`");
}

/** An empty answer would read as an agent that has printed nothing. */
function requireLogHere({ store }: Using<'store'>, { id, host, machine, detached, state, subject }: Session): void {
  if (!detached || state === 'refused') return;
  if (subject?.sandbox === 'kubernetes') {
    throw new SupervisorError('not_found', `the output of ${id} is kept by Kubernetes`, {
      hint: `run \`kubectl logs job/${jobName(id)}\` in the Job's namespace`,
    });
  }
  if (host !== store.host) {
    throw new SupervisorError('not_found', `the output of ${id} is kept on \`${machine}\`, where it was launched`, {
      hint: "run `logs` there, or give --server that machine's address",
    });
  }
}

async function accountOf({ store }: Using<'store'>, id: string): Promise<SpawnAccount | null> {
  return (await store.sessions.account(id)) as SpawnAccount | null;
}

async function closingWarnings(supervisor: Using<'location' | 'policy' | 'store'>, id: string): Promise<string[]> {
  const ended = await supervisor.store.sessions.require(id);
  return [
    ...(isSandboxed(ended) ? await policyWarnings(supervisor) : []),
    ...(await brokerWarnings(supervisor, id)),
    ...(await budgetWarnings(supervisor.store, ended)),
  ];
}

/** Looking now is also what lets a person's later edit pass for a person's. */
async function policyWarnings(supervisor: Using<'location' | 'policy' | 'store'>): Promise<string[]> {
  // A broken policy is the next launch's to report.
  const standing = await standingForLaunch(supervisor, undefined).catch(() => undefined);
  return standing?.held ? [HELD_WARNING] : [];
}

async function brokerWarnings(supervisor: Using<'store'>, id: string): Promise<string[]> {
  const { routes, idle } = (await accountOf(supervisor, id)) ?? {};
  if (!routes || idle || (await supervisor.store.brokerUsage.of(id)).length > 0) return [];
  if ((await supervisor.store.sessions.require(id)).pid === null) return [];
  return [
    `the broker saw no request from ${id}: if it called a model, it did so another way, such as by its own settings or login`,
  ];
}

async function currentSession({ store, leases }: Using<'store' | 'leases'>, id: string): Promise<Session> {
  await leases.reconcile(await store.sessions.require(id));
  return store.sessions.require(id);
}
