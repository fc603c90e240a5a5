// GitHub's graph leads from any repository to every other, by owners, authors and references. So a query is `inside`
// only along fields that are known to stay in the repository. Past any other it is `outside`, where it may read an
// object's own plain values and go no further. A field that GitHub adds later leads outside.
import type { FieldNode } from 'graphql';
import { RefusedError } from '../../common/errors.ts';
import { quoted } from './rules.ts';

export type Zone = 'root' | 'inside' | 'outside' | 'schema';

const names = (text: string) => new Set(text.trim().split(/\s+/));

/** Parts of a list, which are wherever the list is. */
const PAGES = names('nodes edges node pageInfo');
const STAYS_INSIDE = names(`
  pullRequest pullRequests issue issues issueOrPullRequest discussion discussions milestone milestones label labels
  comment comments commentEdge replies reviews latestReviews latestOpinionatedReviews pullRequestReview reviewThreads
  reviewRequests reactionGroups files commits commit mergeCommit potentialMergeCommit history parents authors
  ref refs baseRef defaultBranchRef target compare branchProtectionRule object tree entries blame ranges
  statusCheckRollup status contexts checkSuites checkSuite checkRuns workflowRun annotations autoMergeRequest
  release releases latestRelease releaseAssets repositoryTopics languages
`);
/** From a thing to the one that holds or names it, as gh asks for them. None gives a list or a file. */
const NAMES_OUTSIDE = names(`
  owner author actor user organization repository defaultBranchRef project column workflow
`);

export function zoneBelow({ name: { value: name }, selectionSet, arguments: given }: FieldNode, zone: Zone): Zone {
  if (name === 'tempCloneToken') throw new RefusedError('`tempCloneToken` is a token, which an agent may not read');
  if (zone === 'schema' || !selectionSet) return zone;
  if (zone === 'root') return name.startsWith('__') ? 'schema' : name === 'viewer' ? 'outside' : 'inside';
  if (PAGES.has(name)) return zone;
  if (zone === 'inside') return STAYS_INSIDE.has(name) ? 'inside' : 'outside';
  // With arguments, `repository` would look up any of an owner's by its name.
  if ((NAMES_OUTSIDE.has(name) && !given?.length) || name === 'fieldValueByName') return 'outside';
  throw new RefusedError(`${quoted(name)} could read beyond this agent's repositories`);
}
