export const STRICTEST_FIRST = ['enforce', 'warn', 'off'] as const;
export type EgressMode = (typeof STRICTEST_FIRST)[number];

/** One party's rules as they were written, such as an agent's own or its parent's. */
export interface RuleSet {
  mode: EgressMode;
  allow: readonly string[];
  deny: readonly string[];
}

/** `host` is always canonical: see `canonicalHost`. */
export interface Destination {
  host: string;
  port: number;
}

/** Why a connection was refused. */
export const REASONS = ['unlisted', 'denied', 'private', 'hello', 'plain'] as const;
export type Reason = (typeof REASONS)[number];

export type Verdict =
  | { allowed: false; reason: Reason }
  | {
      allowed: true;
      /** Every set names this very host, so it may lead to an address that is not public. */
      exact: boolean;
      /** Only `warn` mode lets it through. */
      unlisted: boolean;
    };

/** How often an agent asked for one destination. */
export interface EgressRow extends Destination {
  allowed: number;
  refused: number;
  /** Why it was last refused, or would have been but for `warn` mode. */
  reason?: Reason;
}

/** How many rows a session keeps for allowed and for refused destinations each, so that a flood of one kind cannot hide the other. */
export const MAX_ROWS = 250;

/** The row that counts whatever found no room. No host is spelt like this. */
export const OTHERS: Destination = { host: '(others)', port: 0 };
