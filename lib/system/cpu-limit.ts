import { type Context, createContext, runInContext } from 'node:vm';
import { errnoOf } from '../common/errors.ts';

let context: Context | undefined;

/** Gives the processor time that has been used since this call. */
export function cpuTimer(): () => number {
  const before = process.cpuUsage();
  return () => process.cpuUsage(before).user / 1000;
}

/**
 * The result, or undefined if the work had to be cut off after about that much processor time. It can be cut off
 * anywhere and run again, so it must change nothing and load no code.
 */
export function withinCpu<Result extends object>(milliseconds: number, work: () => Result): Result | undefined {
  context ??= createContext();
  const used = cpuTimer();
  // The timeout goes by the clock, which also runs while a busy machine does something else.
  for (let timeout = milliseconds; used() < milliseconds / 2; timeout *= 2) {
    try {
      context.work = work;
      return runInContext('work()', context, { timeout });
    } catch (error) {
      if (errnoOf(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    } finally {
      context.work = undefined;
    }
  }
  return undefined;
}
