import { PolicyError } from '../../lib/common/errors.ts';

/** The PolicyError that `action` throws, as the command line would show it. */
export function faultOf(action) {
  try {
    action();
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    return `${error.at}: ${error.message} (${error.hint})`;
  }
  throw new Error('the file was accepted');
}
