import type { Command } from 'commander';
import type { AgentIdentity } from '../../rules/credentials/types.ts';
import { type ProjectOptions, projectCommand } from '../options.ts';
import { locateAsServed } from '../policy/served-location.ts';
import { readStanding } from '../policy/standing.ts';
import { FOUND_SOMETHING, print, printJson } from '../terminal/output.ts';
import { printProblems, runCheck } from '../terminal/problems.ts';
import { paint } from '../terminal/table.ts';
import { examine } from './examine.ts';
import { exampleAgent, explainScoping, printScoping } from './scoping.ts';

export function register(program: Command): void {
  const doctor = projectCommand(
    program,
    'doctor',
    'Look for what undoes the credential filter; exit 1 on a finding',
    'doctor',
  ).action(runChecks);

  projectCommand(
    doctor,
    'scoping',
    'Compare the keys an agent would receive with those loaded here',
    'doctor scoping --role backend',
  )
    .option('--role <role>', "the agent's role (default: default)")
    .option('--agent-id <id>', "the agent's id (default: an example session id)")
    .action((_, command: Command) => showScoping(command.optsWithGlobals()));
}

async function runChecks(options: ProjectOptions): Promise<void> {
  const checks = await examine(await locateAsServed(options));
  const ok = checks.every((check) => check.ok);
  if (!ok) process.exitCode = FOUND_SOMETHING;
  if (options.json) return printJson({ ok, checks });
  for (const { name, ok, summary, findings } of checks) {
    const verdict = paint(ok ? { text: 'ok  ', colour: 'green' } : { text: 'warn', colour: 'yellow' });
    print(`${verdict}  ${name}: ${paint(summary)}`);
    printProblems(findings, ' '.repeat(8));
  }
}

async function showScoping(options: ProjectOptions & Partial<AgentIdentity>): Promise<void> {
  const agent = exampleAgent(options);
  const location = await locateAsServed(options);
  await runCheck(options, async () => {
    const report = explainScoping(await readStanding(location), agent, location.env);
    (options.json ? printJson : printScoping)(report);
    // No rule applies when scoping is off, or when the agent would be refused.
    return report.rule !== null;
  });
}
