import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Supervisor } from '../supervisor/supervisor.ts';

/** Counts what the supervisor does. The result renders the counts for Prometheus. */
export function keepMetrics(supervisor: Supervisor): () => Promise<string> {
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

  supervisor.on('spawn', ({ outcome, stage, seconds }) => {
    spawns.inc({ outcome, stage });
    decisions.observe(seconds);
  });
  supervisor.on('reload', ({ outcome }) => reloads.inc({ outcome }));

  return async () => {
    const { store } = supervisor;
    leases.set(
      (await store.sessions.unfinished()).filter(({ state, host }) => state === 'running' && host === store.host)
        .length,
    );
    return registry.metrics();
  };
}
