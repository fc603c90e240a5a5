// How one spawn is confined. The flags, the project's files and the operator's settings are merged here and nowhere else.

import type { Item } from '../../common/consent.ts';
import { UsageError } from '../../common/errors.ts';
import type { Observed } from '../../rules/admission/types.ts';
import type { EgressMode } from '../../rules/egress/types.ts';
import type { SandboxProfile } from '../../sandbox/types.ts';
import type { PolicyInForce } from '../in-force.ts';
import { resolveBroker } from './broker.ts';
import { type ProfileLimit, resolveBudget } from './budget.ts';
import { type Egress, enforcedMode, networkOf, resolveEgress } from './egress.ts';
import { type Github, resolveGithub } from './github.ts';
import { type Layer, layersFor, lowestOf, mergeList, type ProfileKeys, type Shown } from './keys.ts';
import { resolvePaths } from './paths.ts';
import { chooseBoundary, containerOf, demandedBackend, type Place } from './sandbox.ts';

export interface Profile {
  /** The `sandbox` axis. */
  tier: Observed;
  /** What the runner puts around the agent. Absent when nothing is, or when the boundary is around the runner too. */
  sandbox?: SandboxProfile;
  /** The boundary is a Kubernetes pod. */
  isPod: boolean;
  broker: boolean;
  budget: ProfileLimit[];
  /** `mode` is what the agent is really held to, and `off` wherever nothing enforces the rules. */
  egress: Egress & { mode: EgressMode };
  github: Github;
  /** Patterns for further ordinary variables. What the project's let in needs consent. */
  passthrough: { operator: string[]; project: string[] };
  limits: { agents?: number; ofRole?: number; depth: number; fanOut: number };
  /** What else the project's profile opens, and so needs consent. */
  items: Item[];
  shown: Shown[];
}

interface Wishes extends Place {
  role: string;
  adapter: string;
  /** Whether the agent would get a key that the broker could keep for it. */
  hasModelKey: boolean;
  /** Relative paths among them start at `workdir`. */
  flags: ProfileKeys;
  workdir: string | undefined;
}

type Profiles = Pick<PolicyInForce, 'settings' | 'profiles' | 'containers' | 'rules'>;

export function resolveProfile(policy: Profiles, wishes: Wishes): Profile {
  const { settings, containers, rules } = policy;
  const layers = layersOf(policy, wishes.role, { keys: wishes.flags, directory: wishes.workdir ?? rules.directory });
  const { agents, perRole, depth, fanOut } = settings.limits;
  const broker = resolveBroker(layers, wishes.parent, wishes.hasModelKey);
  const github = resolveGithub(layers);
  const budget = resolveBudget(layers);
  const egress = resolveEgress(layers);
  const implied = egress.demandedBy === undefined ? undefined : { backend: 'auto', source: egress.demandedBy };
  const { tier, backend } = chooseBoundary(demandedBackend(layers, containers) ?? implied, settings.sandbox, wishes);
  const mode = enforcedMode(egress, { tier, backend }, wishes.parent);
  const container =
    backend === undefined || backend === 'kubernetes'
      ? undefined
      : containerOf(backend, wishes.adapter, containers, settings.sandbox);
  const paths = container && resolvePaths(layers, rules.directory, settings.home);
  if (!container && (wishes.flags.sandbox?.writable ?? wishes.flags.sandbox?.readable)) {
    throw new UsageError('--writable and --readable need a sandbox that this launch starts', {
      hint: 'add --sandbox auto',
    });
  }
  const { passthrough, shown: passed } = resolvePassthrough(layers);
  const processes = container && lowestOf(layers, ({ keys }) => keys.sandbox?.processes);
  return {
    tier,
    sandbox: container &&
      paths && { ...container, ...paths.paths, processes: processes?.limit, ...networkOf(container, egress, mode) },
    isPod: backend === 'kubernetes',
    broker: broker.broker,
    budget: budget.limits,
    egress: { ...egress, mode },
    github,
    passthrough,
    limits: { agents, ofRole: perRole.get(wishes.role), depth, fanOut },
    items: paths ? [...paths.items, ...egress.items, ...github.items] : [],
    shown: [
      ...(backend ? [{ key: 'sandbox.backend', ...tier }] : []),
      ...(paths?.shown ?? []),
      ...(processes ? [{ key: 'sandbox.processes', value: String(processes.limit), source: processes.source }] : []),
      ...(container ? egress.shown.filter(({ key }) => mode === egress.rules.mode || key === 'sandbox.ports') : []),
      ...broker.shown,
      ...github.shown,
      ...budget.shown,
      ...passed,
    ],
  };
}

/** What a launch of this role could need consent to, whatever its backend. */
export function openedFor(policy: Profiles, role: string): Pick<Profile, 'items' | 'passthrough'> {
  const layers = layersOf(policy, role);
  return {
    items: [
      ...resolvePaths(layers, policy.rules.directory, policy.settings.home).items,
      ...resolveEgress(layers).items,
      ...resolveGithub(layers).items,
    ],
    passthrough: resolvePassthrough(layers).passthrough,
  };
}

export function layersOf(
  { settings, profiles }: Profiles,
  role: string,
  flags?: Parameters<typeof layersFor>[3],
): Layer[] {
  return layersFor(role, settings.profile, profiles, flags);
}

function resolvePassthrough(layers: readonly Layer[]): { passthrough: Profile['passthrough']; shown: Shown[] } {
  const { operator, project, show } = mergeList(layers, ({ keys }) => keys.passthrough);
  return { passthrough: { operator, project }, shown: show('passthrough') };
}
