/** How often a host, or a runner that holds no lock, renews its leases. */
export function renewalInterval(leaseTtlMs: number): number {
  return Math.ceil(leaseTtlMs / 3);
}

/**
 * How long one renewal lasts. When contact breaks, the last renewal that a runner knows of can be two intervals old,
 * and finding the way back can take a third. So a break shorter than `lease_ttl` costs no agent.
 */
export function leaseTerm(leaseTtlMs: number): number {
  return leaseTtlMs + 3 * renewalInterval(leaseTtlMs);
}
