export type Json = string | number | boolean | null | readonly Json[] | JsonObject;

/** A member that is `undefined` is left out when written. */
export type JsonObject = { readonly [key: string]: Json | undefined };
