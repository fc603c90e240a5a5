import { distance } from 'fastest-levenshtein';
import validate from '#validators/project';
import { isObject } from '../common/json.ts';
import { didYouMean } from '../common/text.ts';
import type { ExecutorChoice } from '../rules/adapters/types.ts';
import type { AdmissionPolicy } from '../rules/admission/types.ts';
import type { ProjectSandbox } from '../sandbox/types.ts';
import { type AdmissionBlock, readAdmissionBlock } from './admission-block.ts';
import { PROFILE_FILE } from './candidates.ts';
import type { ExecutorSelection } from './types.ts';
import { type Field, type Flag, isOn, quote } from './yaml/field.ts';
import { conform } from './yaml/schema.ts';

export interface ProjectFile {
  admission?: AdmissionPolicy;
  executors: ExecutorSelection;
}

type Text = string | null;
type Runtime = ProjectSandbox['runtime'];
type EndpointBlock = { base_url?: Text; model?: Text };
type RoleBlock = EndpointBlock & { cli?: Text; provider?: Text; endpoint?: Text };
type ProjectBlock = {
  admission?: AdmissionBlock;
  cli?: Text;
  model?: Text;
  role_model_policy?: Record<string, RoleBlock | null> | null;
  local_endpoints?: Record<string, EndpointBlock> | null;
  sandbox?:
    | Runtime
    | { enabled?: Flag; runtime?: Runtime | null; image?: Text | Record<string, string>; network_mode?: Text }
    | null;
};

/** Reads `bernstein.yaml`. Keys that only Bernstein reads are ignored. */
export function projectFrom(document: Field<unknown> | undefined): ProjectFile {
  if (document === undefined) return { executors: { defaults: {}, roles: new Map() } };
  const file = conform<ProjectBlock>(document, validate);
  refuseMisplacedGate(file);
  refuseProfileKeys(file);
  const endpoints = new Map(Object.entries(file.value.local_endpoints ?? {}));
  const roles = file.get('role_model_policy').entries();
  return {
    admission: readAdmissionBlock(file.get('admission')),
    executors: {
      defaults: { adapter: file.value.cli || undefined, model: file.value.model || undefined },
      roles: new Map(roles.map(([role, entry]) => [role, readRole(entry, endpoints)])),
      sandbox: readSandbox(file.value.sandbox),
    },
  };
}

/** What `bernstein.yaml` chooses for `role`, in a spawn and in `admission check`. `cli: auto` chooses no adapter. */
export function executorFor({ defaults, roles }: ExecutorSelection, role: string): ExecutorChoice {
  const entry = roles.get(role) ?? roles.get('default');
  const adapter = entry?.adapter ?? defaults.adapter;
  return {
    adapter: adapter === 'auto' ? undefined : adapter,
    model: entry?.model ?? defaults.model,
    endpoint: entry?.endpoint,
  };
}

/** An endpoint's URL is the one thing read from the file that can hold a password. */
export function namesNoEndpoint({ executors }: ProjectFile): boolean {
  return [...executors.roles.values()].every(({ endpoint }) => endpoint === undefined);
}

/** Unknown keys are ignored here, so a slip in the gate's own name or place would read as "no gate". */
function refuseMisplacedGate(file: Field<ProjectBlock>): void {
  const hasGate = file.value.admission !== undefined;
  for (const key of Object.keys(file.value).filter((key) => key !== 'admission')) {
    const field = file.member(key);
    const nested = field.member('admission');
    if (isSlipForAdmission(key) || (!hasGate && /^admission/i.test(key))) {
      throw field.fault(`unknown key ${quote(key)} would be ignored`, 'did you mean `admission`?');
    }
    if (!hasGate && isObject(nested.value)) {
      throw nested.fault(`\`admission\` under ${quote(key)} would be ignored`, 'move it to the top level');
    }
    if (key === 'rules' && Array.isArray(field.value) && field.value.some((rule) => rule?.effect)) {
      throw field.fault('`rules` at the top level would be ignored', 'indent it under `admission:`');
    }
  }
}

/** Bernstein has `sandbox`, `github` and `budget` too, so of those only what a profile alone has is named. */
function refuseProfileKeys(file: Field<unknown>): void {
  const within = (parent: Field<unknown>, keys: readonly string[]) => keys.map((key) => parent.member(key));
  const backend = file.member('sandbox').member('backend');
  const stray = [
    ...within(file, ['broker', 'passthrough', 'egress']),
    ...within(file.member('sandbox'), ['writable', 'readable', 'hidden', 'ports', 'processes']),
    ...within(file.member('github'), ['repositories', 'push', 'pull_requests']),
    ...within(file.member('budget'), ['usd', 'tokens', 'usd_per_day']),
    ...(/^(auto|bwrap|srt)$/.test(String(backend.value)) ? [backend] : []),
    ...file
      .member('roles')
      .entries()
      .flatMap(([, role]) => within(role, ['sandbox', 'broker', 'passthrough', 'egress', 'github', 'budget'])),
  ].find(({ value }) => value !== undefined);
  if (stray) throw stray.fault(`${stray.name} is a profile's key, and is not read here`, `move it to ${PROFILE_FILE}`);
}

/** `mission` and `emission` are as near as `admisoin`, but are words of their own. */
function isSlipForAdmission(key: string): boolean {
  const letters = key.toLowerCase().replace(/[^a-z]/g, '');
  return distance(letters, 'admission') <= (/^[ad]/.test(letters) ? 2 : 1);
}

function readRole(entry: Field<RoleBlock | null>, endpoints: ReadonlyMap<string, EndpointBlock>): ExecutorChoice {
  const { cli, provider, model, base_url, endpoint: name } = entry.value ?? {};
  const named = name ? endpoints.get(name) : undefined;
  if (name && named === undefined) {
    const hint = didYouMean(name, [...endpoints.keys()]) ?? 'define it there, or give a URL as `base_url`';
    throw entry.get('endpoint').fault(`endpoint ${quote(name)} is not in \`local_endpoints\``, hint);
  }
  return {
    adapter: cli || provider || undefined,
    model: named?.model || model || undefined,
    endpoint: named?.base_url || base_url || undefined,
  };
}

function readSandbox(block: ProjectBlock['sandbox']): ProjectSandbox | undefined {
  if (typeof block === 'string') return { runtime: block };
  if (!block || !isOn(block.enabled ?? true)) return undefined;
  return {
    runtime: block.runtime ?? 'docker',
    images: (typeof block.image === 'string' ? block.image && { default: block.image } : block.image) || undefined,
    networkMode: block.network_mode || undefined,
  };
}
