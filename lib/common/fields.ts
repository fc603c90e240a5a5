import { UsageError } from './errors.ts';
import { didYouMean } from './text.ts';

const isText = (value: unknown) => typeof value === 'string';

const TYPES = {
  string: isText,
  number: (value: unknown) => typeof value === 'number',
  boolean: (value: unknown) => typeof value === 'boolean',
  function: (value: unknown) => typeof value === 'function',
  object: (value: unknown) => typeof value === 'object' && value !== null && !Array.isArray(value),
  'string[]': (value: unknown) => Array.isArray(value) && value.every(isText),
  Map: (value: unknown) => value instanceof Map,
};

type Type = keyof typeof TYPES;

/** The type of each field of `T`, with `?` after one that may be left out. */
export type FieldTypes<T> = { [Name in keyof T]-?: undefined extends T[Name] ? `${Type}?` : Type };

/**
 * Checks an object that the library's caller built. Plain JavaScript has no compiler to catch a misspelt name, and
 * ignoring one could drop a restriction. No value is quoted, since it may be a secret.
 */
export function checkFields<T extends object>(what: string, given: T, types: NoInfer<FieldTypes<T>>): T {
  if (!TYPES.object(given)) throw new UsageError(`${what} must be an object`);
  const names = Object.keys(types);
  const unknown = Object.keys(given).find((name) => !names.includes(name));
  if (unknown !== undefined) {
    throw new UsageError(`unknown key \`${unknown.slice(0, 100)}\` in ${what}`, {
      hint: didYouMean(unknown, names) ?? `use one of: ${names.join(', ')}`,
    });
  }
  for (const [name, declared] of Object.entries<string>(types)) {
    const type = declared.replace('?', '') as Type;
    const value: unknown = Reflect.get(given, name);
    const isLeftOut = value === undefined && declared !== type;
    if (!isLeftOut && !TYPES[type](value)) throw new UsageError(`\`${name}\` in ${what} must be of type ${type}`);
  }
  return given;
}
