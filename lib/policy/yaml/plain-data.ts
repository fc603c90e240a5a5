import type { Alias, ParsedNode, YAMLMap, YAMLSeq } from 'yaml';
import * as yaml from 'yaml';
import { PolicyError } from '../../common/errors.ts';
import { isObject } from '../../common/json.ts';
import { type Offsets, quote } from './field.ts';

/** What aliases may add to a file, counted in values and characters. */
const MAX_EXPANSION = 16_000_000;
export const MAX_DEPTH = 100;

/**
 * Resolves aliases and `<<`, and notes where each member was written. The library's own conversion keeps no
 * positions, and bounds how often an anchor is used but not how much that adds.
 */
export function toPlainData(root: ParsedNode | null, at: (offset: number) => string) {
  const offsets: Offsets = new Map();
  const anchors = new Map<string, { data: unknown; size: number }>();
  let size = 0;
  let expansion = 0;

  const fault = ({ range }: ParsedNode, message: string, hint: string) =>
    new PolicyError(message, { at: at(range[0]), hint });

  function convert(node: ParsedNode | null, depth: number): unknown {
    if (node === null) return null;
    if (depth > MAX_DEPTH) throw tooDeep(at(node.range[0]));
    if (yaml.isAlias(node)) return expand(node);
    const before = size;
    size += yaml.isScalar(node) ? 16 + node.source.length : 16;
    const data = yaml.isScalar(node) ? node.value : yaml.isMap(node) ? mapping(node, depth + 1) : list(node, depth + 1);
    if (node.anchor) anchors.set(node.anchor, { data, size: size - before });
    return data;
  }

  function expand(alias: Alias.Parsed): unknown {
    const anchor = anchors.get(alias.source);
    if (anchor === undefined) {
      const message = `${quote(`*${alias.source}`)} is a YAML alias, and no anchor before it has that name`;
      throw fault(alias, message, 'put a pattern that starts with `*` in quotes');
    }
    size += anchor.size;
    expansion += anchor.size;
    if (expansion <= MAX_EXPANSION) return anchor.data;
    throw fault(alias, 'aliases expand this file past 16 MB', 'use fewer aliases of aliases');
  }

  function list({ items }: YAMLSeq.Parsed, depth: number): unknown[] {
    const data = items.map((item) => convert(item, depth));
    offsets.set(data, new Map(items.map((item, index) => [index, item.range[0]])));
    return data;
  }

  function mapping({ items }: YAMLMap.Parsed, depth: number): object {
    const members = new Map<string, unknown>();
    const places = new Map<string | number, number>();
    const merged: object[] = [];
    for (const { key, value } of items) {
      const name = String(convert(key, depth));
      if (places.has(name)) throw fault(key, `key ${quote(name)} is repeated`, 'merge the two, or remove one');
      places.set(name, key.range[0]);
      const data = convert(value, depth);
      if (name !== '<<') members.set(name, data);
      else if ([data].flat().every(isObject)) merged.push(...[data].flat().filter(isObject));
      else throw fault(key, '`<<` merges only mappings', 'give it the alias of one, as in `<<: *defaults`');
    }
    for (const source of merged) {
      for (const [name, data] of Object.entries(source).filter(([name]) => !members.has(name))) {
        members.set(name, data);
        places.set(name, offsets.get(source)?.get(name) ?? 0);
      }
    }
    const data = Object.fromEntries(members);
    offsets.set(data, places);
    return data;
  }

  return { data: convert(root, 0), offsets };
}

export function tooDeep(at: string): PolicyError {
  return new PolicyError('the file is nested too deeply', { at, hint: 'a policy needs only a few levels' });
}
