import type { Command } from 'commander';
import { asSupervisorError, reportOf } from '../../common/errors.ts';
import type { Output } from '../../server/handlers/index.ts';
import { withClient } from '../connection.ts';
import { type ClientOptions, clientCommand } from '../options.ts';
import { FOUND_SOMETHING, printError, printJson } from '../terminal/output.ts';
import { type Cell, printTable } from '../terminal/table.ts';

export function register(program: Command): void {
  clientCommand(
    program,
    'status',
    'Show the running supervisor; exit 1 if none answers or its policy is broken',
    'status --json',
  ).action(async (options: ClientOptions) => {
    try {
      const status = await withClient({ ...options, runningOnly: true }, (client) =>
        client.call('status', {}, { timeoutMs: 10_000 }),
      );
      if (options.json) printJson(status);
      else printTable([], rowsOf(status));
      if (status.policy.error) process.exitCode = FOUND_SOMETHING;
    } catch (error) {
      if (asSupervisorError(error).code !== 'unavailable') throw error;
      if (options.json) printJson({ running: false, error: reportOf(error) });
      else printError(error);
      process.exitCode = FOUND_SOMETHING;
    }
  });
}

function rowsOf(status: Output<'status'>): Cell[][] {
  const { hash, sources, error, reloads, failed_reloads } = status.policy;
  const scoping = status.credential_scoping === null ? '-' : status.credential_scoping ? 'on' : 'off';
  const broken: Cell = { text: `${error?.message}${error?.at ? ` (at ${error.at})` : ''}`, colour: 'red' };
  return [
    ['supervisor', `pid ${status.pid} on ${status.machine}, since ${status.started_at}`],
    ['project', `${status.project} at ${status.root}`],
    ['socket', status.socket ?? '-'],
    ["agents' port", status.hub_url],
    ...(status.network_url ? [['network', status.network_url]] : []),
    ['live leases', String(status.live_leases)],
    ['spawns', `${status.spawns.admitted} admitted, ${status.spawns.refused} refused`],
    ['admission', status.admission_mode ?? '-'],
    ['scoping', scoping],
    ['policy', hash?.slice(0, 12) ?? '-'],
    ...sources.map(({ kind, path, sha256 }) => [`  ${kind}`, `${sha256.slice(0, 12)}  ${path}`]),
    ['reloads', `${reloads}, and ${failed_reloads} failed`],
    ...(error ? [['spawns refused', broken]] : []),
  ];
}
