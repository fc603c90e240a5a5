// Reads the commands of `git-receive-pack`, judges them, and words a refusal as git's own report.
import { isUtf8 } from 'node:buffer';
import { fnmatch } from '../../common/fnmatch.ts';
import { FLUSH, MAX_CONTENT, pktLine, unreadablePush } from './pkt-line.ts';
import type { GithubRules } from './rules.ts';

export type Update = { ref: string; from: string; to: string };
export type Push = { updates: Update[]; capabilities: string[] };
export type RefusedRef = { ref: string; reason: string };

/** Each is named in the push's audit event. */
export const MAX_REFS = 100;

const ID = '[0-9a-f]{40}|[0-9a-f]{64}';
const SHALLOW = new RegExp(`^shallow (?:${ID})$`);
const COMMAND = new RegExp(`^(${ID}) (${ID}) ([^\\0]{1,1024})(?:\\0([ -~]*))?$`);
/** What `git check-ref-format` refuses, and any control character. */
const NOT_IN_A_REF = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/[/.]|\.lock(?:\/|$)|[/.]$/u;
const BRANCHES = 'refs/heads/';

export function readPush(lines: readonly Buffer[]): Push {
  const push: Push = { updates: [], capabilities: [] };
  for (const bytes of lines) {
    if (!isUtf8(bytes)) throw unreadablePush('a name is not UTF-8');
    const line = bytes.toString().replace(/\n$/, '');
    const isFirst = push.updates.length === 0;
    if (isFirst && SHALLOW.test(line)) continue;
    if (line.startsWith('push-cert')) throw unreadablePush('it is signed');
    const [, from, to, ref, capabilities] = COMMAND.exec(line) ?? [];
    if (!from || !to || !ref || from.length !== to.length || (capabilities !== undefined && !isFirst)) {
      throw unreadablePush('a line is not a command');
    }
    if (NOT_IN_A_REF.test(ref)) throw unreadablePush('a name is not that of a ref');
    if (capabilities) push.capabilities = capabilities.split(' ');
    push.updates.push({ ref, from, to });
  }
  return push;
}

/** The updates that the rules refuse. */
export function judgePush(rules: GithubRules, updates: readonly Update[], defaultBranch?: string): RefusedRef[] {
  const tooMany = updates.length > MAX_REFS && `a push may move at most ${MAX_REFS} refs`;
  return updates.flatMap((update) => {
    const reason = tooMany || objectionTo(update, rules, defaultBranch);
    return reason ? { ref: update.ref, reason } : [];
  });
}

/** Nothing of a push goes on unless all of it may, so every ref is reported as refused. */
export function refusalReport({ updates, capabilities }: Push, refused: readonly RefusedRef[]): Buffer {
  const reasons = new Map(refused.map(({ ref, reason }) => [ref, reason]));
  const lines = updates.map(
    ({ ref }) => `ng ${ref} bernstein-supervisor: ${reasons.get(ref) ?? 'another ref of this push was refused'}\n`,
  );
  const report = Buffer.concat([...['unpack ok\n', ...lines].map(pktLine), FLUSH]);
  if (!capabilities.includes('side-band-64k')) return report;
  const packets: Buffer[] = [];
  for (let at = 0; at < report.length; at += MAX_CONTENT - 1) {
    packets.push(pktLine(Buffer.concat([Buffer.of(1), report.subarray(at, at + MAX_CONTENT - 1)])));
  }
  return Buffer.concat([...packets, FLUSH]);
}

function objectionTo({ ref, to }: Update, rules: GithubRules, defaultBranch?: string): string | undefined {
  if (!ref.startsWith(BRANCHES)) return 'an agent may push only branches';
  if (/^0+$/.test(to)) return 'an agent may not delete a branch';
  const branch = ref.slice(BRANCHES.length);
  // Git would take such a branch for the ref that it is named after.
  if (/^(?:HEAD$|refs\/|heads\/|tags\/)/.test(branch)) return 'this name could be taken for another ref';
  const unmatched = rules.push.find((patterns) => !patterns.some((pattern) => fnmatch(pattern, branch)));
  if (unmatched?.length === 0) return 'this agent may not push';
  if (unmatched) return `this agent may push only to ${unmatched.join(', ').slice(0, 500)}`;
  if (!rules.guards_default) return undefined;
  if (defaultBranch === undefined) return 'cannot tell which branch is the default one';
  return branch === defaultBranch ? 'an agent may not push to the default branch' : undefined;
}
