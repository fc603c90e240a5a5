import { PolicyError, SupervisorError } from '../../common/errors.ts';

/** For each mapping and list, where in the text each of its members starts. */
export type Offsets = Map<unknown, ReadonlyMap<string | number, number>>;

interface Source {
  offsets: Offsets;
  /** `file:line:column`. */
  at: (offset: number) => string;
}

type Member<T, Key> = T extends object ? (Key extends keyof T ? T[Key] : undefined) : undefined;
type KeyOf<T> = T extends object ? keyof T & string : never;
type Item<T> = T extends readonly (infer Element)[] ? Element : never;
type Value<T> = T extends Record<string, infer Element> ? Element : never;

/** A value in a policy file that knows where it was written, so that any check can point at it. */
export class Field<T> {
  readonly value: T;
  /** Its key in a mapping, or its index in a list. */
  readonly key: string | number;
  readonly #parent: Field<unknown> | undefined;
  readonly #offset: number;
  readonly #source: Source;

  private constructor(value: T, key: string | number, offset: number, source: Source, parent?: Field<unknown>) {
    this.value = value;
    this.key = key;
    this.#offset = offset;
    this.#source = source;
    this.#parent = parent;
  }

  static root(value: unknown, offset: number, source: Source): Field<unknown> {
    return new Field(value, '', offset, source);
  }

  /** A member that is absent has the value `undefined` and its parent's position. */
  member(key: string | number): Field<unknown> {
    const offset = this.#source.offsets.get(this.value)?.get(key);
    const value = offset === undefined ? undefined : Reflect.get(Object(this.value), key);
    return new Field(value, key, offset ?? this.#offset, this.#source, this);
  }

  get<Key extends KeyOf<T>>(key: Key): Field<Member<T, Key>> {
    return this.member(key) as Field<Member<T, Key>>;
  }

  /** The members of a list. An absent or null one has none. */
  items(): Field<Item<T>>[] {
    return Array.isArray(this.value) ? this.value.map((_, index) => this.member(index) as Field<Item<T>>) : [];
  }

  /** The members of a mapping. An absent or null one has none. */
  entries(): [string, Field<Value<T>>][] {
    return Object.keys(this.value ?? {}).map((key) => [key, this.member(key) as Field<Value<T>>]);
  }

  get at(): string {
    return this.#source.at(this.#offset);
  }

  /** For a message: `limits.depth`, or `models` of admission rule `approved`. */
  get name(): string {
    const steps: string[] = [];
    for (let field: Field<unknown> = this; field.#parent; field = field.#parent) {
      const id = field.#parent.key === 'rules' && field.member('id').value;
      if (id && typeof id === 'string') {
        return `${steps.length > 0 ? `${pathOf(steps)} of ` : ''}admission rule ${quote(id)}`;
      }
      steps.unshift(typeof field.key === 'number' ? `[${field.key}]` : `.${field.key}`);
    }
    return steps.length > 0 ? pathOf(steps) : 'the file';
  }

  fault(message: string, hint: string | undefined): PolicyError {
    return new PolicyError(message, { at: this.at, hint });
  }

  /** Applies a parser that knows nothing of files, and gives its error this position. */
  parse<Result>(parser: (value: T) => Result): Result {
    try {
      return parser(this.value);
    } catch (error) {
      if (!(error instanceof SupervisorError)) throw error;
      throw this.fault(
        error.message.replace(/`(.*)`/s, (_, input) => quote(input)),
        error.hint,
      );
    }
  }
}

/** Quotes text from a file, up to where a URL's password or a pasted `NAME=secret` would start. */
export function quote(text: string): string {
  const shown = text.slice(0, 100).replace(/(:\/\/|=).+/s, '$1…');
  return `\`${shown}\``;
}

function pathOf(steps: readonly string[]): string {
  return quote(steps.join('').replace(/^\./, ''));
}

/** What the schemas accept for a switch: a boolean, or `yes`, `no`, `on` or `off` in any case. */
export type Flag = boolean | string;

export function isOn(flag: Flag | undefined): boolean {
  return /^(true|yes|on)$/i.test(String(flag));
}
