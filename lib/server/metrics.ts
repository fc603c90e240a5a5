import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Using } from '../sessions/supervisor.ts';
import { spendingCounters } from './spending-metrics.ts';

/** A session's series outlast it by this long, so that its last counts are scraped. */
const LINGER_MS = 10 * 60_000;

/** Counts what the supervisor does. The result renders the counts for Prometheus. */
export function keepMetrics(supervisor: Using<'store' | 'on'>): () => Promise<string> {
  const registry = new Registry();
  const named = (name: string, help: string) => ({ name: `bernstein_supervisor_${name}`, help, registers: [registry] });

  const spawns = new Counter({
    ...named('spawns_total', 'Spawns, by outcome and refusing stage'),
    labelNames: ['outcome', 'stage'],
  });
  const decisions = new Histogram({
    ...named('decision_seconds', 'Time from a launch request to its recorded outcome'),
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 10],
  });
  const reloads = new Counter({
    ...named('reloads_total', 'Changes of the policy files, by outcome'),
    labelNames: ['outcome'],
  });
  const leases = new Gauge(named('live_leases', 'Live leases on this host'));
  const brokered = new Counter({
    ...named('broker_requests_total', "The broker's requests, by session, model and outcome"),
    labelNames: ['session', 'provider', 'model', 'outcome'],
  });

  const connections = new Counter({
    ...named('egress_connections_total', "Sandboxed agents' connections, by session, host and outcome"),
    labelNames: ['session', 'host', 'port', 'outcome'],
  });
  const countSpending = spendingCounters(named);

  supervisor.on('spawn', ({ outcome, stage, seconds }) => {
    spawns.inc({ outcome, stage });
    decisions.observe(seconds);
  });
  supervisor.on('reload', ({ outcome }) => reloads.inc({ outcome }));

  return async () => {
    const { store } = supervisor;
    const recent = [Date.now() - LINGER_MS, store.host] as const;
    leases.set((await store.sessions.watchedBy(store.host)).filter(({ state }) => state === 'running').length);
    const usage = await store.brokerUsage.since(...recent);
    brokered.reset();
    for (const { session_id: session, provider, model, requests, refusals } of usage) {
      brokered.inc({ session, provider, model, outcome: 'relayed' }, requests);
      brokered.inc({ session, provider, model, outcome: 'refused' }, refusals);
    }
    const hosts = await store.egress.since(...recent);
    connections.reset();
    for (const { session_id: session, host, port, allowed, refused } of hosts) {
      connections.inc({ session, host, port, outcome: 'allowed' }, allowed);
      connections.inc({ session, host, port, outcome: 'refused' }, refused);
    }
    countSpending(await store.spending.recent(...recent));
    return registry.metrics();
  };
}
