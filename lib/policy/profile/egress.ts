import type { Item } from '../../common/consent.ts';
import { RefusedError } from '../../common/errors.ts';
import type { Observed } from '../../rules/admission/types.ts';
import { canonicalRule } from '../../rules/egress/rule.ts';
import { type EgressMode, type RuleSet, STRICTEST_FIRST } from '../../rules/egress/types.ts';
import { backendOfTier } from '../../sandbox/backends/index.ts';
import type { SandboxChoice, SandboxProfile } from '../../sandbox/types.ts';
import type { Session } from '../../store/sessions.ts';
import { type Layer, mergeList, type Shown } from './keys.ts';

export interface Egress {
  rules: RuleSet;
  /** The agent's own servers. */
  ports: number[];
  /** The first source that has an `egress` block, unless the mode is `off`. No launch may go without these rules. */
  demandedBy: string | undefined;
  items: Item[];
  shown: Shown[];
}

/** Denies add up, and the stricter mode wins. Whatever `isWithheld` is left out, as if the project had not asked for it. */
export function resolveEgress(layers: readonly Layer[], isWithheld: (item: Item) => boolean = () => false): Egress {
  const rulesUnder = (key: 'allow' | 'deny') => mergeList(layers, ({ keys }) => keys.egress?.[key]?.map(canonicalRule));
  const [allows, denies] = [rulesUnder('allow'), rulesUnder('deny')];
  const servers = mergeList(layers, ({ keys }) => keys.sandbox?.ports?.map(String));
  const items: Item[] = [];
  const consented = (kind: Item['kind']) => (value: string) =>
    !isWithheld({ kind, value }) && items.push({ kind, value }) > 0;

  const allow = [...allows.operator, ...allows.project.filter(consented('host'))];
  const ports = [...servers.operator, ...servers.project.filter(consented('port'))];
  const mode = modeOf(layers, consented('egress'));
  const source = layers.find(({ keys }) => keys.egress?.mode === mode)?.source ?? 'default';
  return {
    rules: { mode, allow, deny: denies.all },
    ports: ports.map(Number),
    demandedBy: mode === 'off' ? undefined : layers.find(({ keys }) => keys.egress)?.source,
    items,
    shown: [
      { key: 'egress.mode', value: mode, source },
      ...allows.show('egress.allow', allow),
      ...denies.show('egress.deny', denies.all),
      ...servers.show('sandbox.ports', ports),
    ],
  };
}

/** The mode to which the agent is held, by its own sandbox or by its parent's. Rules that nothing would enforce refuse the launch. */
export function enforcedMode(
  egress: Egress,
  { tier, backend }: SandboxChoice,
  parent: Session | undefined,
): EgressMode {
  const { rules, demandedBy } = egress;
  if (isEnforcedBy(backend, egress)) return rules.mode;
  const mode = (tier.source === 'parent' && parent?.egress) || 'off';
  if (demandedBy === undefined || STRICTEST_FIRST.indexOf(mode) <= STRICTEST_FIRST.indexOf(rules.mode)) return mode;
  throw cannotEnforce(tier, demandedBy);
}

/** Whether a sandbox of this tier would hold an agent of its own to these rules. */
export function isEnforcedBy(tier: string | undefined, { demandedBy }: Egress): boolean {
  const enforces = backendOfTier(tier)?.egress;
  return enforces === 'by default' || (enforces === 'on demand' && demandedBy !== undefined);
}

/** A container that the operator or the project gives no network at all is left with none. */
export function networkOf(
  { network, reachesLoopback }: Pick<SandboxProfile, 'network' | 'reachesLoopback'>,
  { ports }: Egress,
  mode: EgressMode,
): Pick<SandboxProfile, 'isIsolated' | 'reachesLoopback' | 'ports'> {
  const isIsolated = mode !== 'off' && network !== 'none';
  return { isIsolated, reachesLoopback: isIsolated || reachesLoopback, ports };
}

function modeOf(layers: readonly Layer[], consented: (mode: string) => boolean): EgressMode {
  const operators = layers.find(({ by, keys }) => by !== 'project' && keys.egress?.mode)?.keys.egress?.mode;
  const usual = operators ?? 'enforce';
  // A profile that names no mode has not agreed to a looser one.
  const projects = layers.filter(({ by }) => by === 'project').map(({ keys }) => keys.egress?.mode ?? usual);
  const mode = STRICTEST_FIRST.find((each) => each === operators || projects.includes(each)) ?? usual;
  return operators !== undefined || mode === 'enforce' || consented(mode) ? mode : 'enforce';
}

function cannotEnforce({ value, source }: Observed, at: string): RefusedError {
  const what = source === 'parent' ? "its parent's sandbox does not" : `the sandbox \`${value}\` cannot`;
  return new RefusedError(`this launch has egress rules, and ${what} enforce them`, {
    at,
    hint: 'use bwrap, srt or podman; if the network is limited some other way, set `egress: {mode: off}` for this role',
  });
}
