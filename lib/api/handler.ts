import * as z from 'zod/mini';
import { UsageError } from '../common/errors.ts';
import type { Hub } from '../pipeline/types.ts';
import type { DetachedLaunch, Started } from '../runner/detached-protocol.ts';
import type { Access } from '../supervisor/access.ts';
import type { Jobs } from '../supervisor/jobs/jobs.ts';
import type { Supervisor } from '../supervisor/supervisor.ts';

/** Where a request came in. */
export type Listener = 'embedded' | 'control' | 'agents' | 'network';

/** A supervisor with what the process around it adds. */
export interface Api {
  supervisor: Supervisor;
  hub: Hub;
  /** Only `serve` has this. */
  service?: {
    startedAt: number;
    /** Of the listener for other machines, if the settings ask for one. */
    networkUrl?: string;
    metrics(): Promise<string>;
    detach(launch: DetachedLaunch): Promise<Started>;
    jobs: Jobs;
  };
}

export interface Context extends Api {
  access: Access;
  listener: Listener;
  /** Fires when the caller has gone. */
  signal: AbortSignal;
  /** For a row with the `each` rule: whether the caller has its permission on one item. */
  permits(item: Record<string, string>): boolean;
}

export interface Handler<Shape extends z.core.$ZodShape = z.core.$ZodShape, Output = unknown> {
  /** The path's parameters, together with the query or the JSON body. */
  schema(): z.ZodMiniObject<Shape, z.core.$strict>;
  run(context: Context, fields: unknown): Promise<Output>;
}

/** The shape is a function so that a command builds only the schemas of the routes that it uses. */
export function handler<Shape extends z.core.$ZodShape, Output>(
  shape: () => Shape,
  handle: (context: Context, input: z.output<z.ZodMiniObject<Shape, z.core.$strict>>) => Promise<Output>,
): Handler<Shape, Output> {
  let built: z.ZodMiniObject<Shape, z.core.$strict> | undefined;
  const schema = () => {
    built ??= z.strictObject(shape());
    return built;
  };
  const run = (context: Context, fields: unknown) => {
    const result = schema().safeParse(fields, { error: describeIssue });
    if (result.success) return handle(context, result.data);
    const [{ path = [], message = '' } = {}] = result.error.issues;
    throw new UsageError(`${path.length > 0 ? `\`${path.join('.').slice(0, 100)}\`` : 'the request'} ${message}`);
  };
  return { schema, run };
}

/** Text that a store, a command line and an environment can all hold. */
export function text(maxLength: number, minLength = 0) {
  return z
    .string()
    .check(z.minLength(minLength), z.maxLength(maxLength), z.regex(/^[^\0]*$/, 'must not hold a NUL character'));
}

/** Never quotes the input, which may be a secret. */
function describeIssue(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case 'invalid_type':
      return issue.input === undefined ? 'is missing' : `must be of type ${issue.expected}`;
    case 'too_big':
      return `is past its limit of ${issue.maximum}${issue.origin === 'string' ? ' characters' : ''}`;
    case 'too_small':
      return issue.origin === 'string' || issue.origin === 'array'
        ? 'must not be empty'
        : `must be at least ${issue.minimum}`;
    case 'invalid_value':
      return `must be one of ${issue.values.join(', ')}`;
    case 'unrecognized_keys':
      return `has the unknown field \`${issue.keys[0]?.slice(0, 100)}\``;
    default:
      return 'is not valid';
  }
}
