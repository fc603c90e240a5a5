// The writes of the REST API that open and comment on pull requests.
import { RefusedError } from '../../common/errors.ts';
import type { JsonObject } from '../../common/json.ts';
import { notAllowedWrite, quoted } from './rules.ts';

export type RestWrite = {
  /** What its body may hold. */
  fields: readonly string[];
  /** Issues and pull requests share this address, so GitHub must say that the number is a pull request's. */
  issue?: string;
};

const PLACE = ['commit_id', 'path', 'position', 'line', 'side', 'start_line', 'start_side', 'subject_type'];
const WRITES: [RegExp, string[]][] = [
  [/^\/pulls$/, ['title', 'body', 'head', 'base', 'draft', 'maintainer_can_modify']],
  [/^\/issues\/(\d+)\/comments$/, ['body']],
  [/^\/pulls\/\d+\/comments$/, ['body', 'in_reply_to', ...PLACE]],
  [/^\/pulls\/\d+\/comments\/\d+\/replies$/, ['body']],
  [/^\/pulls\/\d+\/reviews$/, ['body', 'event', 'commit_id', 'comments']],
];

/** `path` is below the repository's. */
export function restWriteAt(path: string): RestWrite | undefined {
  const [pattern, fields] = WRITES.find(([pattern]) => pattern.test(path)) ?? [];
  return fields && { fields, issue: pattern?.exec(path)?.[1] };
}

/** For REST's bodies and GraphQL's inputs alike. */
export function judgeFields(fields: readonly string[], given: JsonObject): void {
  const other = Object.keys(given).find((name) => !fields.includes(name));
  if (other !== undefined) throw notAllowedWrite(other);
  if (fields.includes('event') && given.event !== 'COMMENT') {
    throw new RefusedError("an agent's review may only comment: it cannot approve or request changes");
  }
}

export function judgeLargeFiles({ operation }: JsonObject): void {
  if (operation !== 'download') throw new RefusedError(`Git LFS may download, and not ${quoted(String(operation))}`);
}
