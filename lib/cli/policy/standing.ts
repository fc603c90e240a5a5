// For the commands that check a project. They read its store if it has one, and create nothing.

import { join } from 'node:path';
import { isAgent } from '../../common/environment.ts';
import { messageOf, PolicyError } from '../../common/errors.ts';
import { PROJECT_FILE, PROJECT_FILES } from '../../policy/candidates.ts';
import { gatesOf, type Standing } from '../../policy/in-force.ts';
import { PolicyLoader } from '../../policy/loader.ts';
import type { Location } from '../../policy/location.ts';
import { refuseMisnamed } from '../../policy/misnamed.ts';
import { layersOf } from '../../policy/profile/resolve.ts';
import { demandedBackend } from '../../policy/profile/sandbox.ts';
import { projectFrom } from '../../policy/project-file.ts';
import { readDocument } from '../../policy/read-file.ts';
import { readSettings } from '../../policy/settings-file.ts';
import { type Project, standingOf } from '../../policy/standing.ts';
import type { ExecutorSelection } from '../../policy/types.ts';
import type { AdmissionGates } from '../../rules/admission/types.ts';
import { backendNamed } from '../../sandbox/choose.ts';
import { type Pending, pendingOf } from '../../sessions/trust.ts';
import { openExistingStore } from '../../store/store.ts';
import { currentDirectory } from '../options.ts';
import { printDiagnostic } from '../terminal/output.ts';

/** Every policy that would be in force over a launch from here. */
export function readStanding(location: Location): Promise<Standing> {
  return withProject(location, async (project) =>
    standingOf(project, await project.policy.current(), currentDirectory()),
  );
}

export function readPending(location: Location): Promise<Pending> {
  return withProject(location, (project) => pendingOf(project, Object.keys(location.env), currentDirectory()));
}

async function withProject<Result>(location: Location, read: (project: Project) => Promise<Result>): Promise<Result> {
  const policy = new PolicyLoader(location, () => {});
  const { project, settings } = await policy.access();
  const { stateDir, env } = location;
  const store = isAgent(env) ? undefined : await openExistingStore({ stateDir, project, url: settings.store });
  try {
    return await read({ location, policy, store });
  } finally {
    await store?.close();
  }
}

/** As `readGates`, with every other gate in force over a launch from here, unless a file that holds no gate is broken. */
export async function readAllGates(location: Location, draft?: string) {
  const { gates, executors } = readGates(location, draft);
  const standing = await readStanding(location).catch((error) => {
    printDiagnostic('warning', `launches are refused, and further gates may apply: ${messageOf(error)}`);
  });
  const others = Object.entries(standing?.admission ?? {}).filter(([name]) => !name.startsWith('project'));
  const backendOf = (role: string) => {
    const demanded = standing
      ? demandedBackend(layersOf(standing, role), standing.containers)?.backend
      : executors.sandbox?.runtime;
    return demanded && backendNamed(demanded);
  };
  return { gates: { ...gates, ...Object.fromEntries(others) }, executors, backendOf };
}

/** The root's gates and the ceiling, whatever state the other policy files are in. `draft` stands in for the root's. */
export function readGates(location: Location, draft?: string): { gates: AdmissionGates; executors: ExecutorSelection } {
  const sources = draft === undefined ? PROJECT_FILES.map((name) => join(location.root, name)) : [draft];
  const files = sources.flatMap((source) => {
    const document = readDocument(source);
    return document ? { ...projectFrom(document), source } : [];
  });
  if (draft !== undefined && files.length === 0) {
    throw new PolicyError('the draft policy is missing or empty', {
      at: draft,
      hint: `name a file with an \`admission:\` block, as in ${PROJECT_FILE}`,
    });
  }
  const gates = files.flatMap(({ admission, source }) => (admission ? { ...admission, source } : []));
  if (draft === undefined && gates.length === 0) refuseMisnamed(location.root, 'project');
  const { executors } = files[0] ?? projectFrom(undefined);
  return { gates: gatesOf({ gates }, [], readSettings(location).admission), executors };
}
