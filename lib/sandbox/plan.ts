import { basename, dirname, join } from 'node:path';
import { BACKENDS } from './backends/index.ts';
import type { SandboxPlan, SandboxProfile } from './types.ts';

export interface PlanRequest extends Omit<SandboxPlan, keyof SandboxProfile | 'leaseDirectory'> {
  profile: SandboxProfile;
  /** Starts the lease-only socket, which is alone in its directory, and gives its path. */
  leaseSocket: () => Promise<string>;
  /** The agents' loopback port. */
  hubUrl: string;
}

/** Where a container finds the lease-only socket. The directory is mounted, so a new socket in it is seen too. */
const LEASE_DIRECTORY = '/run/bernstein/lease';

export async function planSandbox({ profile, leaseSocket, ...request }: PlanRequest): Promise<SandboxPlan> {
  const plan = { ...request, ...profile };
  if (BACKENDS[profile.backend].leaseBy === 'loopback') return plan;
  const socket = await leaseSocket();
  return { ...plan, leaseDirectory: dirname(socket), hubUrl: join(LEASE_DIRECTORY, basename(socket)) };
}
