import * as z from 'zod/mini';
import { validate } from '../common/validate.ts';
import type { Jobs } from '../kubernetes/jobs.ts';
import type { Hub } from '../launch/plan.ts';
import type { Selection } from '../rules/acl/types.ts';
import type { DetachedLaunch, Started } from '../runner/detached-protocol.ts';
import type { Access } from '../sessions/access.ts';
import type { Supervisor } from '../sessions/supervisor.ts';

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
  /** The items on which the caller has the row's permission, where the row's resource ends in an item's id. */
  permitted(): Selection;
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
  return { schema, run: (context, fields) => handle(context, validate('the request', schema(), fields)) };
}
