import { problemsOf, summaryOf } from '../../audit/describe.ts';
import { verifyChain } from '../../audit/verify.ts';
import { showItem } from '../../common/consent.ts';
import { isAgent } from '../../common/environment.ts';
import { reportOf } from '../../common/errors.ts';
import type { Standing } from '../../policy/in-force.ts';
import type { Location } from '../../policy/location.ts';
import type { Pending } from '../../sessions/trust.ts';
import { chainOf, withProgress } from '../audit/chain-of.ts';
import { readPending, readStanding } from '../policy/standing.ts';
import { type Check, check } from '../terminal/problems.ts';
import { checkFileModes } from './file-modes.ts';
import { checkCredentialFiles, checkDotenvFiles, checkDropped, checkShellFiles, checkSshAgent } from './leaks.ts';
import { checkBackends, checkHomes } from './sandboxes.ts';

/** Runs every check. A broken policy or chain is one more finding, and stops none of the others. */
export async function examine(location: Location): Promise<Check[]> {
  const { env, root } = location;
  const [loaded] = await Promise.allSettled([readStanding(location)]);
  const policy = loaded.status === 'fulfilled' ? loaded.value : undefined;
  const knownKeys = policy?.scopes[0].policy.knownKeys ?? [];
  return [
    loaded.status === 'fulfilled' ? checkScoping(loaded.value) : failed('policy', 'spawns are refused', loaded.reason),
    ...(policy ? [checkConsent(await readPending(location)), checkDropped(policy, env)] : []),
    checkShellFiles(env, knownKeys),
    checkDotenvFiles(root, env, knownKeys),
    checkCredentialFiles(env),
    checkSshAgent(env, policy?.scopes[0].policy),
    checkFileModes(location, policy),
    await checkChain(location),
    await checkBackends(location, policy?.settings.sandbox.image),
    checkHomes(location),
  ];
}

/** That an enclosing project's policy applies is worth knowing, and no fault. */
function checkConsent({ items, change }: Pending): Check {
  const hint = 'decide with `bernstein-supervisor trust`';
  const findings = [
    ...items
      .filter(({ kind }) => kind !== 'alone')
      .map((item) => ({ message: `the project asks for ${showItem(item)}`, hint })),
    ...(change ? [{ message: 'the policy changed while a sandboxed agent could write it', hint }] : []),
  ];
  const around = items.flatMap(({ kind, value }) => (kind === 'alone' ? `; the policy in ${value} applies too` : []));
  const whenWell = `nothing is pending${around.join('')}`;
  return check('consent', findings, whenWell, 'some launches are refused until you decide');
}

function checkScoping({ credentials: { offBecause }, scopes: [{ source }] }: Standing): Check {
  const findings = offBecause ? [{ message: offBecause, hint: '`doctor scoping` shows what an agent gets' }] : [];
  return check('policy', findings, `credential scoping is on, by ${source}`, 'credential scoping is off');
}

async function checkChain(location: Location): Promise<Check> {
  const name = 'audit chain';
  if (isAgent(location.env)) {
    return { name, ok: true, summary: "not checked: an agent may not use the operator's key", findings: [] };
  }
  try {
    const verification = await withProgress((onProgress) => verifyChain(chainOf(location), onProgress));
    return { name, ok: verification.ok, summary: summaryOf(verification), findings: problemsOf(verification) };
  } catch (error) {
    return failed(name, 'the chain cannot be verified', error);
  }
}

function failed(name: string, summary: string, error: unknown): Check {
  const { message, at, hint } = reportOf(error);
  return { name, ok: false, summary, findings: [{ message, at, hint }] };
}
