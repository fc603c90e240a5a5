/** Where the supervisor reads a secret. Only the operator's settings name these. Paths are absolute. */
export type SecretSource =
  | { kind: 'env'; variable: string }
  | { kind: 'file'; path: string }
  | { kind: 'credential'; name: string }
  | { kind: 'command'; argv: readonly string[]; timeoutMs: number; cacheMs: number };
