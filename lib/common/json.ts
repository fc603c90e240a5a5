export type Json = string | number | boolean | null | readonly Json[] | JsonObject;

/** A member that is `undefined` is left out when written. */
export type JsonObject = { readonly [key: string]: Json | undefined };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Nothing for any text but that of one object. */
export function parseObject(text = ''): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
