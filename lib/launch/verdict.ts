import type { Item } from '../common/consent.ts';
import { type ErrorReport, reportOf } from '../common/errors.ts';
import { programName } from '../common/names.ts';
import type { Shown } from '../policy/profile/keys.ts';
import type { Destination } from '../rules/adapters/destinations.ts';
import type { AdmissionDecision, Axis, Observed } from '../rules/admission/types.ts';
import type { VariableVerdict } from '../rules/credentials/types.ts';
import { sha256 } from '../system/sha256.ts';

/** The four stages, after the two steps that they need and before the one that records them. */
const STEPS = ['policy', 'subject', 'admission', 'lease', 'credentials', 'scrub', 'record'] as const;
export type Step = (typeof STEPS)[number];

/** What the steps have to show, whichever way they decide. None of it is a value or an argument. */
export type Findings = {
  policy_hash: string | null;
  axes: Record<Axis, Observed> | null;
  /** The resolved profile's values, each with its source. */
  profile?: readonly Shown[];
  /** Set when a known agent is only asked about itself, or to manage its own set-up. */
  idle?: true;
  decision: AdmissionDecision | null;
  /** The file whose `admission:` block decided. */
  decided_by?: string;
  /** What the project's files ask for, and the operator has yet to consent to. */
  pending?: Item[];
  variables: VariableVerdict[];
  /** Set under the broker. */
  routes?: readonly Destination[];
};

/** A step's answer. What it grants exists only with a yes. A warning's `detail` is what a foreground `run` prints. */
export type Verdict<Granted = unknown> = Passed<Granted> | Refusal;
export type Passed<Granted = unknown> = {
  allowed: true;
  detail: string;
  isWarning?: boolean;
  found?: Partial<Findings>;
} & Granted;
export type Refusal = { allowed: false; error: unknown; found?: Partial<Findings> };

/** The verdicts so far. */
export type Verdicts = { [Name in Step]?: Verdict };

export type StepVerdict = { stage: Step; verdict: 'passed' | 'warned' | 'refused'; detail: string };

/** Why a spawn went as it did. `run --dry-run` and `inspect` show it. */
export type SpawnAccount = Findings & {
  program: string;
  argv_sha256: string;
  stages: StepVerdict[];
  refusal: (ErrorReport & { stage: Step }) | null;
};

export function refuse(error: unknown, found?: Partial<Findings>): Refusal {
  return { allowed: false, error, found };
}

/** For a step whose input has to be parsed first, or fetched. What cannot be is refused. */
export function orRefuse<Granted>(judge: () => Verdict<Granted>): Verdict<Granted> {
  try {
    return judge();
  } catch (error) {
    return refuse(error);
  }
}

/** The account ends at the first refusal. */
export function accountOf(argv: readonly string[], verdicts: Verdicts): SpawnAccount {
  const account: SpawnAccount = {
    program: programName(argv),
    argv_sha256: sha256(argv.join('\0')),
    policy_hash: null,
    axes: null,
    decision: null,
    stages: [],
    variables: [],
    refusal: null,
  };
  for (const stage of STEPS) {
    const verdict = verdicts[stage];
    if (verdict === undefined || account.refusal) continue;
    Object.assign(account, verdict.found);
    if (verdict.allowed)
      account.stages.push({ stage, verdict: verdict.isWarning ? 'warned' : 'passed', detail: verdict.detail });
    else {
      account.refusal = { ...reportOf(verdict.error), stage };
      account.stages.push({ stage, verdict: 'refused', detail: account.refusal.message });
    }
  }
  return account;
}
