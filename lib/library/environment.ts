// Apart from the library's exports, whose types must not need zod.
import * as z from 'zod/mini';
import type { Environment } from '../common/environment.ts';
import { isObject } from '../common/json.ts';

export const environment = z.custom<Environment>(isObject);
