import type { ErrorObject, ValidateFunction } from 'ajv';
import type { PolicyError } from '../../common/errors.ts';
import { didYouMean } from '../../common/text.ts';
import { type Field, quote } from './field.ts';

const TYPE_NAMES: Record<string, string> = {
  object: 'a mapping',
  array: 'a list',
  string: 'text',
  number: 'a number',
  boolean: 'a boolean',
  null: 'empty',
  undefined: 'missing',
};

/** Gives a document the type that its schema describes, or throws its most telling fault. */
export function conform<T>(document: Field<unknown>, validate: ValidateFunction): Field<T> {
  if (validate(document.value)) return document as Field<T>;
  const errors = validate.errors ?? [];
  // A misspelt key also shows as a missing one, and the misspelling is the cause.
  const error = errors.find(({ keyword }) => keyword === 'additionalProperties') ?? errors[0];
  throw error ? explain(error, fieldAt(document, error.instancePath)) : document.fault('invalid file', undefined);
}

function fieldAt(document: Field<unknown>, pointer: string): Field<unknown> {
  const keys = pointer.split('/').map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  return keys.slice(1).reduce((field, key) => field.member(Array.isArray(field.value) ? +key : key), document);
}

/** Only a wrong choice among fixed words is quoted. Any other value may be a secret written in the wrong place. */
function explain({ keyword, params, parentSchema = {} }: ErrorObject, field: Field<unknown>): PolicyError {
  switch (keyword) {
    case 'additionalProperties': {
      const key: string = params.additionalProperty;
      const hint = suggest(key, Object.keys(parentSchema.properties));
      // Inside braces, a comma in a URL's password starts a new key.
      return field.member(key).fault(`unknown key ${quote(key.replace(/.*@/s, '…@'))} in ${field.name}`, hint);
    }
    case 'required':
      return field.fault(`${field.name} has no \`${params.missingProperty}\``, `add \`${params.missingProperty}:\``);
    case 'enum': {
      const word = typeof field.value === 'object' ? typeName(field.value) : quote(String(field.value));
      return field.fault(`${field.name} cannot be ${word}`, suggest(String(field.value), params.allowedValues));
    }
    case 'minLength':
    case 'minItems':
      return field.fault(`${field.name} is empty`, 'give it a value, or remove it');
    case 'maxItems':
      return field.fault(`${field.name} is too long`, `list at most ${params.limit}`);
    case 'type': {
      const [type = ''] = [params.type].flat();
      // The title of a whole file's schema names the file. That of a value says what it must be.
      const title = parentSchema.$schema ? undefined : parentSchema.title;
      const message = `${field.name} must be ${title ?? TYPE_NAMES[type]}, but is ${typeName(field.value)}`;
      return field.fault(message, title ? `write ${title}` : typeHint(type, field.value));
    }
    default:
      return field.fault(`${field.name} is not valid`, `write ${parentSchema.title}`);
  }
}

function suggest(word: string, allowed: readonly unknown[]): string {
  const words = allowed.filter((candidate) => typeof candidate === 'string');
  return didYouMean(word, words) ?? `use one of: ${words.join(', ')}`;
}

function typeName(value: unknown): string | undefined {
  return TYPE_NAMES[value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value];
}

function typeHint(type: string, value: unknown): string {
  if (type === 'array') return 'write a list in brackets, as in `[a, b]`, or start each item with `- `';
  if (type === 'object') return 'write `key: value` lines, each indented under its parent';
  return value === null ? 'give it a value, or remove it' : 'put the value in quotes';
}
