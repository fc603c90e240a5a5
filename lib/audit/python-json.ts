import type { Json } from '../common/json.ts';
import { unicodeEscape } from '../common/text.ts';

/** Python writes these for floats that JSON has no number for. */
const NON_FINITE = /\\.|"|NaN|-?Infinity/g;

/** JavaScript would round these. */
export const BIG_INTEGERS = /\\.|"|(?<= |\[)-?\d{16,}(?=[,\]}])/g;

/** The bytes of Python's `json.dumps(value, sort_keys=True, indent=indent)`, which Bernstein's verifier insists on. */
export function pythonJson(value: Json, indent?: number): string {
  return encode(value, indent === undefined ? '' : '\n', ' '.repeat(indent ?? 0));
}

/** Turns the `literals` that stand outside strings into strings. Their pattern also matches escapes and quotes. */
export function quoteLiterals(json: string, literals: RegExp): string {
  let isInString = false;
  let quoted = '';
  let from = 0;
  for (const { 0: token, index } of json.matchAll(literals)) {
    if (token === '"') isInString = !isInString;
    else if (!isInString) {
      quoted += `${json.slice(from, index)}"${token}"`;
      from = index + token.length;
    }
  }
  return quoted + json.slice(from);
}

/** A line of Python's as JSON, with `NaN` and the infinities as strings. */
export function strictJson(line: string): string {
  return /NaN|Infinity/.test(line) ? quoteLiterals(line, NON_FINITE) : line;
}

function encode(value: Json, margin: string, step: string): string {
  if (typeof value === 'string') return encodeString(value);
  if (typeof value === 'number') return encodeNumber(value);
  if (typeof value !== 'object' || value === null) return String(value);

  const inner = margin + step;
  const enclose = (open: string, items: string[], close: string) =>
    items.length === 0 ? open + close : open + inner + items.join(`,${inner || ' '}`) + margin + close;
  if (Array.isArray(value)) {
    const items = value.map((item) => encode(item ?? null, inner, step));
    return enclose('[', items, ']');
  }
  const members = Object.entries(value)
    .sort(([a], [b]) => compareCodePoints(a, b))
    .flatMap(([key, item]) => (item === undefined ? [] : `${encodeString(key)}: ${encode(item, inner, step)}`));
  return enclose('{', members, '}');
}

function encodeString(text: string): string {
  return JSON.stringify(text).replace(/[^ -~]/g, unicodeEscape);
}

/** Python turns to an exponent sooner than JavaScript does, and gives it at least two digits. */
function encodeNumber(number: number): string {
  const isTiny = number !== 0 && Math.abs(number) < 1e-4;
  return isTiny ? number.toExponential().replace(/e-(\d)$/, 'e-0$1') : JSON.stringify(number);
}

function compareCodePoints(a: string, b: string): number {
  for (let index = 0; index < a.length || index < b.length; index++) {
    const difference = (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
    if (difference !== 0) return difference;
  }
  return 0;
}
