import type { Environment } from '../../common/environment.ts';
import { checkName } from '../../common/names.ts';
import type { Standing } from '../../policy/in-force.ts';
import { AgentNotScopedError } from '../../rules/credentials/errors.ts';
import { explainPolicyForAgent } from '../../rules/credentials/scope.ts';
import type { AgentIdentity, Scope, ScopingSnapshot } from '../../rules/credentials/types.ts';
import { print } from '../terminal/output.ts';
import { printProblems } from '../terminal/problems.ts';
import { type Cell, printTable } from '../terminal/table.ts';

type ScopingReport = ScopingSnapshot & {
  /** The file that won. */
  source: string | null;
  tried: readonly string[];
  off_because: string | null;
};

/** The agent that `run` would launch with these options. */
export function exampleAgent({ agentId, role = 'default' }: Partial<AgentIdentity>): AgentIdentity {
  return { role: checkName('role', role), agentId: checkName('agent id', agentId ?? `${role}-00000000`) };
}

export function explainScoping(
  { credentials, settings, scopes }: Standing,
  agent: AgentIdentity,
  env: Environment,
): ScopingReport {
  // A key with a source in the settings is at hand too. The source is not read: it may prompt.
  const sourced = Object.fromEntries([...settings.secrets.keys()].map((name) => [name, '']));
  const { tried, offBecause = null } = credentials;
  const explain = ({ policy }: Scope) => explainPolicyForAgent(policy, agent, { ...env, ...sourced });
  const [own, all] = [explain(scopes[0]), scopes.map(explain)];
  const isAllowed = (name: string) => all.every(({ allowed }) => allowed.includes(name));
  const withheld = own.allowed.filter((name) => !isAllowed(name) && !own.missing.includes(name));
  return {
    ...own,
    rule: all.some(({ enabled, rule }) => enabled && rule === null) ? null : own.rule,
    allowed: own.allowed.filter(isAllowed),
    stripped: [...own.stripped, ...withheld].sort(),
    missing: own.missing.filter(isAllowed),
    source: scopes[0].source,
    tried,
    off_because: offBecause,
  };
}

export function printScoping(report: ScopingReport): void {
  const { enabled, off_because, source, agent_id, role, rule, allowed, stripped, missing } = report;
  const facts: Cell[][] = [
    ['scoping', enabled ? { text: 'on', colour: 'green' } : { text: `off: ${off_because}`, colour: 'red' }],
    ['policy', source ?? '-'],
    ['agent', `${agent_id}, role ${role}`],
    ['rule', rule ?? '-'],
  ];
  printTable([], facts);

  const keys = [...allowed, ...stripped].sort().map((name): Cell[] => {
    if (stripped.includes(name)) return [name, 'no', 'yes', { text: 'stripped', colour: 'yellow' }];
    if (missing.includes(name)) return [name, 'yes', 'no', { text: 'missing', colour: 'dim' }];
    return [name, 'yes', 'yes', { text: 'passed', colour: 'green' }];
  });
  if (keys.length > 0) {
    print('');
    printTable(['KEY', 'WOULD RECEIVE', 'HAS LOADED', 'RESULT'], keys);
  }
  if (enabled && rule === null) {
    print('');
    printProblems([new AgentNotScopedError({ agentId: agent_id, role: role ?? undefined })]);
  }
}
