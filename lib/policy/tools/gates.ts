import { join } from 'node:path';
import type { AdmissionGates } from '../../admission/types.ts';
import { PolicyError } from '../../common/errors.ts';
import { PROJECT_FILE } from '../candidates.ts';
import type { Location } from '../location.ts';
import { refuseMisnamed } from '../misnamed.ts';
import { projectFrom } from '../project-file.ts';
import { readDocument } from '../read-file.ts';
import { readSettings } from '../settings-file.ts';
import type { ExecutorSelection } from '../types.ts';

/** Both admission blocks, whatever state the other policy files are in. `draft` stands in for `bernstein.yaml`. */
export function readGates(location: Location, draft?: string): { gates: AdmissionGates; executors: ExecutorSelection } {
  if (draft === undefined) refuseMisnamed(location.root, PROJECT_FILE);
  const document = readDocument(draft ?? join(location.root, PROJECT_FILE));
  if (draft !== undefined && document === undefined) {
    throw new PolicyError('the draft policy is missing or empty', {
      at: draft,
      hint: `name a file with an \`admission:\` block, as in ${PROJECT_FILE}`,
    });
  }
  const { admission, executors } = projectFrom(document);
  return { gates: { project: admission, operator: readSettings(location).admission }, executors };
}
