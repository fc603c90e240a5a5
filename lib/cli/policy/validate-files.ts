import { join } from 'node:path';
import { type ErrorReport, PolicyError, reportOf } from '../../common/errors.ts';
import { projectAclFrom, projectLimits } from '../../policy/acl-file.ts';
import { ACL_FILE, POLICY_FILES, type PolicyKind, PROJECT_FILES } from '../../policy/candidates.ts';
import { credentialCandidates, isPinned, missingNamedPolicy, readCredentials } from '../../policy/credential-chain.ts';
import { credentialsFrom } from '../../policy/credential-file.ts';
import type { Location } from '../../policy/location.ts';
import { refuseMisnamed } from '../../policy/misnamed.ts';
import { profileFrom } from '../../policy/profile/keys.ts';
import { projectFrom } from '../../policy/project-file.ts';
import { ACL_LIMIT, BUNDLED_CREDENTIALS, POLICY_LIMIT, readDocument } from '../../policy/read-file.ts';
import { projectName, readSettings } from '../../policy/settings-file.ts';
import type { PolicySource, Settings } from '../../policy/types.ts';
import type { Field } from '../../policy/yaml/field.ts';
import type { CredentialPolicy } from '../../rules/credentials/types.ts';
import { aclWarnings, admissionWarnings, credentialWarnings, roleWarnings, type Warning } from './warnings.ts';

export type FileReport = { kind: PolicySource['kind']; path: string; error: ErrorReport | null; warnings: Warning[] };

type Check = (file: Field<unknown>) => Warning[];

/** Checks each policy file that there is. Unlike a load, it goes on after a fault. */
export function validatePolicyFiles(location: Location): FileReport[] {
  const { root, settingsPath } = location;
  let settings: Settings | undefined;
  const settingsReports = report('settings', settingsPath, () => {
    settings = readSettings(location);
    const { admission, acl } = settings;
    const file = readDocument(settingsPath);
    return file && [...admissionWarnings(admission, file.member('admission')), ...aclWarnings(acl, file.member('acl'))];
  });
  return [
    ...validateProjectFiles(location),
    ...validateCredentialChain(location, settings),
    ...validateSole('acl', root, (file) => checkAcl(file, root, settings)),
    ...validateSole('profile', root, (file) => profileFrom(file) && []),
    ...settingsReports,
  ];
}

function validateProjectFiles(location: Location): FileReport[] {
  const { root } = location;
  const credentials = credentialsIfValid(location);
  let hasGate = false;
  const reports = PROJECT_FILES.map((name) => join(root, name)).flatMap((path) =>
    reportFile('project', path, (file) => {
      const { admission, executors } = projectFrom(file);
      hasGate ||= admission !== undefined;
      return [
        ...admissionWarnings(admission, file.member('admission')),
        ...roleWarnings(credentials, executors.roles.keys(), file),
      ];
    }),
  );
  return [...reports, ...misnamed('project', root, !hasGate)];
}

/** Its faults are reported with its own file. */
function credentialsIfValid(location: Location): CredentialPolicy | undefined {
  try {
    return readCredentials(location).policy;
  } catch (error) {
    if (error instanceof PolicyError) return undefined;
    throw error;
  }
}

function validateCredentialChain(location: Location, settings: Settings | undefined): FileReport[] {
  const reports = credentialCandidates(location).flatMap((path) =>
    report('credentials', path, () => {
      const document = readDocument(path);
      if (document === undefined && path === location.credentialPolicyPath) throw missingNamedPolicy(path);
      return document && credentialWarnings(credentialsFrom(document), document);
    }),
  );
  const [winner, ...others] = reports;
  if (winner === undefined) return [];
  const unused = others.filter(({ path }) => path !== BUNDLED_CREDENTIALS);
  for (const { path, warnings } of unused) {
    warnings.push({ message: `this file is not used, since ${winner.path} comes before it`, at: path });
  }
  const isUnscoped = winner.path === BUNDLED_CREDENTIALS && settings !== undefined && !isPinned(location, settings);
  return [winner, ...unused, ...misnamed('credentials', location.root, isUnscoped)];
}

/** For a kind of policy that is read under one name only. */
function validateSole(kind: 'acl' | 'profile', root: string, check: Check): FileReport[] {
  const reports = reportFile(kind, join(root, POLICY_FILES[kind].name), check);
  return [...reports, ...misnamed(kind, root, reports.length === 0)];
}

function checkAcl(file: Field<unknown>, root: string, settings: Settings | undefined): Warning[] {
  if (settings)
    return aclWarnings(projectAclFrom(file, projectLimits(projectName(root, settings), settings.acl)), file);
  return [{ message: 'not checked, since its limits depend on the broken settings', at: join(root, ACL_FILE) }];
}

/** Beside a policy with the right name it refuses nothing, and is only worth a word. */
function misnamed(kind: PolicyKind, root: string, refuses: boolean): FileReport[] {
  const reports = report(kind, root, () => void refuseMisnamed(root, kind));
  return reports.map(({ error }) => {
    const path = error?.at ?? root;
    return refuses
      ? { kind, path, error, warnings: [] }
      : { kind, path, error: null, warnings: [{ message: 'this file is not read under this name', at: path }] };
  });
}

/** `check` gives `undefined` when there is no file to report on. */
function report(kind: FileReport['kind'], path: string, check: () => Warning[] | undefined): FileReport[] {
  try {
    const warnings = check();
    return warnings ? [{ kind, path, error: null, warnings }] : [];
  } catch (error) {
    if (error instanceof PolicyError) return [{ kind, path, error: reportOf(error), warnings: [] }];
    throw error;
  }
}

function reportFile(kind: PolicyKind, path: string, check: Check): FileReport[] {
  return report(kind, path, () => {
    const file = readDocument(path, kind === 'acl' ? ACL_LIMIT : POLICY_LIMIT);
    return file && check(file);
  });
}
