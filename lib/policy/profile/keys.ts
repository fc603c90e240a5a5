// A profile as it is written: at the top of the operator's settings, in `.bernstein/profile.yaml`, or as flags.

import { resolve } from 'node:path';
import validate from '#validators/profile';
import type { Budget } from '../../common/budget.ts';
import { isObject } from '../../common/json.ts';
import { checkName } from '../../common/names.ts';
import { parseRule } from '../../rules/egress/rule.ts';
import type { EgressMode } from '../../rules/egress/types.ts';
import type { Field } from '../yaml/field.ts';
import { type Flag, isOn } from '../yaml/field.ts';
import { conform } from '../yaml/schema.ts';

type List<Item = string> = readonly Item[] | null;

/** What `config/schemas/profile.schema.json` accepts at the top level and for a role. Paths are as written. */
export interface ProfileKeys {
  sandbox?: {
    backend?: string;
    writable?: List;
    readable?: List;
    hidden?: List;
    processes?: number;
    ports?: List<number>;
  } | null;
  broker?: Flag;
  passthrough?: List;
  budget?: Budget | null;
  egress?: { mode?: EgressMode; allow?: List; deny?: List } | null;
  github?: { repositories?: List; push?: List; pull_requests?: Flag } | null;
}

export type ProfileBlock = ProfileKeys & { roles?: Record<string, ProfileKeys | null> | null };

/** One file's profile. Its relative paths start at `directory`. */
export type WrittenProfile = { source: string; directory: string; block: ProfileBlock };

/** What one source says about one role. */
export interface Layer {
  by: 'operator' | 'flag' | 'project';
  source: string;
  directory: string;
  /** `top` and `ofRole` together. */
  keys: ProfileKeys;
  top: ProfileKeys;
  ofRole: ProfileKeys;
}

/** A resolved value, for `--dry-run`. */
export type Shown = { key: string; value: string; source: string };

/** The keys that the settings share with a project's profile. */
const PROFILE_KEYS = ['sandbox', 'broker', 'passthrough', 'budget', 'egress', 'github', 'roles'] as const;

export function profileFrom(document: Field<unknown>): ProfileBlock {
  return readProfile(conform<ProfileBlock>(document, validate));
}

/** Takes the profile's keys from a file that has passed its schema. */
export function readProfile(file: Field<ProfileBlock>): ProfileBlock {
  const roles = file.get('roles').entries();
  for (const [role, keys] of roles) keys.parse(() => checkName('role', role));
  for (const keys of [file, ...roles.map(([, ofRole]) => ofRole)]) {
    for (const list of ['allow', 'deny'] as const)
      for (const rule of keys.get('egress').get(list).items()) rule.parse(parseRule);
  }
  return Object.fromEntries(PROFILE_KEYS.map((key) => [key, file.value[key]]));
}

/** The flags first, then the operator's settings, then each of the project's profiles in force. */
export function layersFor(
  role: string,
  operator: WrittenProfile,
  projects: readonly WrittenProfile[],
  flags: { keys: ProfileKeys; directory: string } = { keys: {}, directory: '/' },
): Layer[] {
  const layer = (by: Layer['by'], { source, directory, block: { roles, ...top } }: WrittenProfile): Layer => {
    const ofRole = (roles && Object.hasOwn(roles, role) && roles[role]) || {};
    return { by, source, directory, top, ofRole, keys: fold(top, ofRole) as ProfileKeys };
  };
  return [
    layer('flag', { source: 'a flag', directory: flags.directory, block: flags.keys }),
    layer('operator', operator),
    ...projects.map((profile) => layer('project', profile)),
  ];
}

/** What the layers list under one key. Each is asked once. */
export function mergeList(layers: readonly Layer[], list: (layer: Layer) => List | undefined) {
  const lists = layers.map((layer) => ({ ...layer, items: new Set(list(layer)) }));
  const union = (some: typeof lists) => new Set(some.flatMap(({ items }) => [...items]));
  const operator = union(lists.filter(({ by }) => by !== 'project'));
  const projects = lists.filter(({ by }) => by === 'project');
  const project = [...union(projects)].filter(
    (item) => !operator.has(item) && projects.every(({ items }) => items.has(item)),
  );
  return {
    all: [...union(lists)],
    operator: [...operator],
    /** What every one of the project's layers lists, and the operator's do not. It needs consent. */
    project,
    /** One row for each item in effect, with the first source that lists it. */
    show: (key: string, inEffect = [...operator, ...project]): Shown[] =>
      inEffect.map((value) => ({ key, value, source: lists.find(({ items }) => items.has(value))?.source ?? '' })),
  };
}

/** The lowest limit that any layer sets. */
export function lowestOf(layers: readonly Layer[], limitOf: (layer: Layer) => number | undefined) {
  const limits = layers.flatMap((layer) => {
    const limit = limitOf(layer);
    return limit === undefined ? [] : { limit, source: layer.source };
  });
  return limits.sort((a, b) => a.limit - b.limit).at(0);
}

export function wantsBroker({ broker }: ProfileKeys): boolean {
  return broker === 'auto' || isOn(broker);
}

export function hasBudget({ budget }: ProfileKeys): boolean {
  return Object.values(budget ?? {}).some((amount) => amount !== undefined);
}

export function absolutePath(text: string, directory: string, home: string): string {
  return resolve(directory, /^~(\/|$)/.test(text) ? home + text.slice(1) : text);
}

/** A role's lists add to the top level's, and an empty one clears it. Its other values replace them. */
function fold(top: unknown, role: unknown): unknown {
  if (Array.isArray(role)) return role.length > 0 && Array.isArray(top) ? [...top, ...role] : role;
  if (!isObject(top) || !isObject(role)) return role ?? top;
  return Object.fromEntries(Object.keys({ ...top, ...role }).map((key) => [key, fold(top[key], role[key])]));
}
