import { maskTokens } from './mask-tokens.ts';

/** Each kind of failure, with the exit code and the HTTP status that report it. */
export const ERROR_KINDS = {
  not_found: { exit: 1, status: 404 },
  usage: { exit: 2, status: 400 },
  too_large: { exit: 2, status: 413 },
  unauthenticated: { exit: 77, status: 401 },
  refused: { exit: 77, status: 403 },
  conflict: { exit: 77, status: 409 },
  rate_limited: { exit: 77, status: 429 },
  invalid_policy: { exit: 78, status: 422 },
  failed: { exit: 125, status: 500 },
  unavailable: { exit: 125, status: 503 },
  cannot_execute: { exit: 126, status: 500 },
  command_not_found: { exit: 127, status: 500 },
} as const;

export type ErrorCode = keyof typeof ERROR_KINDS;

export interface ErrorDetails {
  /** What to do about it. */
  hint?: string;
  /** Where the cause is, as `file` or `file:line:column`. */
  at?: string;
  cause?: unknown;
}

/** The parent of every error that this package raises on purpose. No field ever holds a secret's value. */
export class SupervisorError extends Error {
  override name = 'SupervisorError';
  readonly code: ErrorCode;
  readonly hint: string | undefined;
  readonly at: string | undefined;

  constructor(code: ErrorCode, message: string, { hint, at, cause }: ErrorDetails = {}) {
    super(maskTokens(message), cause === undefined ? undefined : { cause });
    this.code = code;
    this.hint = hint && maskTokens(hint);
    this.at = at && maskTokens(at);
  }

  /** The code with which the command line reports this error. */
  get exitCode(): number {
    return ERROR_KINDS[this.code].exit;
  }
}

/** An argument or a request is malformed or contradicts itself. */
export class UsageError extends SupervisorError {
  override name = 'UsageError';

  constructor(message: string, details?: ErrorDetails) {
    super('usage', message, details);
  }
}

/** A policy or settings file is invalid. */
export class PolicyError extends SupervisorError {
  override name = 'PolicyError';

  constructor(message: string, details?: ErrorDetails) {
    super('invalid_policy', message, details);
  }
}

/** Admission, the ACL, a limit or the credential policy said no. */
export class RefusedError extends SupervisorError {
  override name = 'RefusedError';

  constructor(message: string, details?: ErrorDetails) {
    super('refused', message, details);
  }
}

/** An error as the API sends it and the store keeps it. */
export type ErrorReport = {
  code: ErrorCode;
  name: string;
  message: string;
  hint?: string;
  at?: string;
};

export function reportOf(error: unknown): ErrorReport {
  const { code, name, message, hint, at } = asSupervisorError(error);
  return { code, name, message, hint, at };
}

export function errorFrom({ code, name, message, hint, at }: ErrorReport): SupervisorError {
  return Object.assign(new SupervisorError(code, message, { hint, at }), { name });
}

/** Anything unforeseen is the supervisor's own failure. */
export function asSupervisorError(error: unknown): SupervisorError {
  return error instanceof SupervisorError ? error : new SupervisorError('failed', messageOf(error), { cause: error });
}

export function messageOf(error: unknown): string {
  return String((error as Error | undefined)?.message ?? error);
}

/** The `ENOENT` of a system error. */
export function errnoOf(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code;
}
