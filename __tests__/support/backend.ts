// The sandbox's suites run under bwrap, and again under srt when a file named `srt.slow.ts` imports them.
import { dirname } from 'node:path';
import { expect } from '@jest/globals';
import { findProgram } from '../../lib/system/find-program.ts';

export const IS_SRT = expect.getState().testPath.endsWith('/srt.slow.ts');
export const BACKEND = IS_SRT ? 'srt' : 'bwrap';
export const BACKEND_NEEDS = IS_SRT ? ['srt', 'bwrap', 'socat', 'rg'] : ['bwrap'];

/** The end of a PATH on which the backend is found. */
export const TO_BACKEND = IS_SRT ? `:${dirname(findProgram('srt', process.env.PATH) ?? '/usr/bin/srt')}` : '';
