// Everything exported here is kept for good.
export { Acl } from './acl/acl.ts';
export type { AclAnswer, AclEntry, AclLayer, Permission } from './acl/types.ts';
export { evaluateAdmission } from './admission/evaluate.ts';
export type { AdmissionDecision, AdmissionPolicy, AdmissionRule, Subject } from './admission/types.ts';
export { type ErrorCode, PolicyError, RefusedError, SupervisorError, UsageError } from './common/errors.ts';
export { AgentNotScopedError, CredentialScopingError, UnknownCredentialKeyError } from './credentials/errors.ts';
export { buildFilteredEnv } from './credentials/filter.ts';
export { explainPolicyForAgent, scopedCredentialKeys } from './credentials/scope.ts';
export { listStorageCredentialEnvVars } from './credentials/scrub.ts';
export type { AgentIdentity, CredentialPolicy } from './credentials/types.ts';
export {
  openSupervisor,
  type RunOptions,
  type RunResult,
  type Supervisor,
  type SupervisorOptions,
} from './launcher/library.ts';
export { resolveDefaultPolicy } from './policy/credential-chain.ts';
export type { ResolvedCredentialPolicy } from './policy/types.ts';
