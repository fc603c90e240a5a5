import { accessSync, constants } from 'node:fs';
import { dirname } from 'node:path';
import { errnoOf } from '../common/errors.ts';

/** Why this process could not write to a directory, or make it if it is absent: an errno, such as `EROFS`. */
export function whyUnwritable(directory: string): string | undefined {
  try {
    accessSync(directory, constants.W_OK);
    return undefined;
  } catch (error) {
    return errnoOf(error) === 'ENOENT' ? whyUnwritable(dirname(directory)) : errnoOf(error);
  }
}
