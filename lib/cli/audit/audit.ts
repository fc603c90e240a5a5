import { type Command, InvalidArgumentError } from 'commander';
import { restoreChain } from '../../audit/chain.ts';
import { restoreDecisionRecords } from '../../audit/decision-record.ts';
import { problemsOf, summaryOf } from '../../audit/describe.ts';
import { queryChain } from '../../audit/query.ts';
import { type Acknowledgement, acknowledgeTear, verifyChain } from '../../audit/verify.ts';
import { parseSince } from '../../common/duration.ts';
import { isAgent } from '../../common/environment.ts';
import { RefusedError } from '../../common/errors.ts';
import { printable } from '../../common/text.ts';
import type { Location } from '../../policy/location.ts';
import { commandGroup, locateProject, type ProjectOptions, projectCommand } from '../options.ts';
import { FOUND_SOMETHING, print, printJson } from '../terminal/output.ts';
import { printProblems } from '../terminal/problems.ts';
import { paint } from '../terminal/table.ts';
import { chainOf, restoreOrWarn, withProgress } from './chain-of.ts';
import { printEventsAsJson, printEventTable } from './print-events.ts';

type QueryOptions = ProjectOptions & { eventType?: string; actor?: string; since?: string; limit: number };

export function register(program: Command): void {
  const audit = commandGroup(program, 'audit', 'Read and verify the audit chain', 'audit verify');

  projectCommand(
    audit,
    'query',
    'Show the newest events, oldest first',
    'audit query --event-type admission_refusal --since 2h',
  )
    .option('--event-type <type>', 'only events of this type')
    .option('--actor <actor>', 'only events of this actor')
    .option('--since <time>', 'a date or time (UTC unless it has a zone), or a duration such as 2h')
    .option('--limit <count>', 'how many events', wholeNumberFrom(1), 50)
    .action(query);

  projectCommand(
    audit,
    'verify',
    'Check every signature and link, and that the end is not cut off',
    'audit verify',
  ).action(verify);

  const example = 'audit ack-tear --segment 2026-09-02.jsonl --offset 1409 --reason "power cut"';
  projectCommand(audit, 'ack-tear', 'Acknowledge a tear or a cut that `audit verify` reports', example)
    .requiredOption('--segment <file>', 'the segment, as reported')
    .requiredOption('--offset <byte>', 'the byte offset, as reported', wholeNumberFrom(0))
    .requiredOption('--reason <text>', 'what caused it; this goes into the chain')
    .action(acknowledge);
}

async function query(options: QueryOptions): Promise<void> {
  const { eventType, actor, limit } = options;
  const since = options.since === undefined ? undefined : parseSince(options.since, Date.now());
  const chain = chainOf(operatorsProject(options));
  await restoreOrWarn(() => restoreChain(chain));
  await restoreOrWarn(() => restoreDecisionRecords(chain));
  const events = queryChain(chain.recordsDir, { eventType, actor, since, limit });
  await (options.json ? printEventsAsJson(events) : printEventTable(events));
}

async function verify(options: ProjectOptions): Promise<void> {
  const chain = chainOf(operatorsProject(options));
  await restoreOrWarn(() => restoreDecisionRecords(chain));
  const verification = await withProgress((onProgress) => verifyChain(chain, onProgress));
  if (!verification.ok) process.exitCode = FOUND_SOMETHING;
  if (options.json) return printJson(verification);
  printProblems(problemsOf(verification));
  print(paint({ text: summaryOf(verification), colour: verification.ok ? 'green' : 'red' }));
}

async function acknowledge(options: ProjectOptions & Acknowledgement): Promise<void> {
  const chain = chainOf(operatorsProject(options));
  await withProgress((onProgress) => acknowledgeTear(chain, options, onProgress));
  const { segment, offset, reason } = options;
  if (options.json) printJson({ segment, byte_offset: offset, reason });
  else print(printable(`acknowledged ${segment}, byte ${offset}`));
}

/** These commands use the operator's files and key with no supervisor between, which no lease entitles an agent to. */
function operatorsProject(options: ProjectOptions): Location {
  if (!isAgent(process.env)) return locateProject(options);
  throw new RefusedError('the `audit` commands are for the operator, and BERNSTEIN_LEASE_TOKEN marks an agent', {
    hint: "run them in the operator's own shell",
  });
}

function wholeNumberFrom(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
  };
}
