import { statSync } from 'node:fs';
import { join } from 'node:path';
import { CHAIN_FOLDER } from '../../audit/segments.ts';
import type { Location } from '../../policy/location.ts';
import type { Policy } from '../../policy/types.ts';
import { ifReachable } from '../../sandbox/paths.ts';
import { secretPaths } from '../../secrets/sources.ts';
import { type Check, check, type Problem } from '../terminal/problems.ts';

const PRIVATE = { bits: 0o077, fault: 'is open to other users', remedy: 'go-rwx' };

/** A group may write: under a umask of 002 it is the owner's own. */
const GUARDED = { bits: 0o002, fault: 'lets any user write', remedy: 'o-w' };

export function checkFileModes({ stateDir, auditKeyPath, recordsDir }: Location, policy: Policy | undefined): Check {
  // systemd's credentials are left out: their modes are its own business.
  const secrets = secretPaths(policy?.settings.secrets.values() ?? [], {});
  const state = ['', 'operator.token', 'state.db'].map((name) => join(stateDir, name));
  const privatePaths = [...state, auditKeyPath, ...secrets];
  const guardedPaths = [...(policy?.sources.map(({ path }) => path) ?? []), recordsDir, join(recordsDir, CHAIN_FOLDER)];
  const findings = [
    ...privatePaths.flatMap((path) => modeProblem(path, PRIVATE)),
    ...guardedPaths.flatMap((path) => modeProblem(path, GUARDED)),
  ];
  return check('file modes', findings, 'state and keys are private', 'other users can reach files');
}

function modeProblem(path: string, { bits, fault, remedy }: typeof PRIVATE): Problem[] {
  const mode = (ifReachable(() => statSync(path).mode) ?? 0) & 0o777;
  if ((mode & bits) === 0) return [];
  return [{ at: path, message: `mode ${mode.toString(8)} ${fault}`, hint: `run \`chmod ${remedy}\`` }];
}
