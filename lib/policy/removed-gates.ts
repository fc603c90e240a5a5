import type { AdmissionPolicy } from '../rules/admission/types.ts';
import { hasBudget, wantsBroker } from './profile/keys.ts';
import type { Policy } from './types.ts';

/** The gates that one policy has and the next has not, in words for the log and the audit chain. */
export function removedGates(before: Policy, after: Policy): string[] {
  const lost = (has: (policy: Policy) => boolean, words: string) => (has(before) && !has(after) ? [words] : []);
  return [
    ...weakened("the project's admission block", before.admission.project, after.admission.project),
    ...weakened("the operator's admission ceiling", before.admission.operator, after.admission.operator),
    ...lost(
      ({ credentials }) => credentials.policy.enabled,
      `credential scoping is off: ${after.credentials.offBecause}`,
    ),
    ...lostCredentialFile(before, after),
    ...lost(({ acl }) => acl.some(({ origin }) => origin === 'project'), "the project's ACL is gone"),
    ...lost(({ settings }) => settings.acl !== undefined, "the operator's ACL is gone"),
    ...lost(({ executors }) => executors.sandbox !== undefined, "the project's sandbox is no longer enabled"),
    ...lost((policy) => blocksOf(policy).some(wantsBroker), 'the broker is no longer required'),
    ...lost(
      (policy) => blocksOf(policy).some(({ sandbox }) => (sandbox?.backend ?? 'none') !== 'none'),
      'the profile no longer demands a sandbox',
    ),
    ...lost((policy) => blocksOf(policy).some(hasBudget), 'the profile no longer has a budget'),
    ...lost(
      (policy) => blocksOf(policy).some(({ egress }) => egress && egress.mode !== 'off'),
      'the profile no longer has egress rules',
    ),
    ...lost((policy) => blocksOf(policy).some(({ github }) => github), 'the profile no longer has GitHub rules'),
    ...lost(({ settings }) => settings.sandbox.requiredForDetach, 'detached agents no longer need a sandbox'),
    ...lost(({ settings }) => settings.requireServer, 'a running supervisor is no longer required'),
  ];
}

function blocksOf({ settings, rules }: Policy) {
  return [settings.profile.block, rules.profile?.block ?? {}];
}

function weakened(gate: string, before: AdmissionPolicy | undefined, after: AdmissionPolicy | undefined): string[] {
  if (before === undefined) return [];
  if (after === undefined) return [`${gate} is gone`];
  if (before.mode === 'enforce' && after.mode !== 'enforce')
    return [`${gate} is no longer enforced (mode ${after.mode})`];
  const kept = new Set(after.rules.filter(({ effect }) => effect === 'deny').map(({ id }) => id));
  const gone = before.rules.filter(({ id, effect }) => effect === 'deny' && !kept.has(id));
  return gone.map(({ id }) => `deny rule \`${id}\` of ${gate} is gone`);
}

/** The next file of the chain takes over silently, and the bundled one grants more than most. */
function lostCredentialFile({ credentials: before }: Policy, { credentials: after }: Policy): string[] {
  const fellThrough = before.policy.enabled && after.policy.enabled && after.tried.length > before.tried.length;
  return fellThrough ? [`the credential policy ${before.source} is gone, and ${after.source} applies`] : [];
}
