import { type ErrorReport, messageOf, reportOf, SupervisorError, UsageError } from '../common/errors.ts';
import { AuditChain, type ChainOptions, restoreChain } from './chain.ts';
import { type Finding, Findings, isAt } from './findings.ts';
import { recordError } from './folder.ts';
import { storedHead } from './head.ts';
import { readKey } from './key.ts';
import { isDamagedArchive, readLines } from './lines.ts';
import { snapshotChain } from './lock.ts';
import { acknowledgementEvent } from './tears.ts';
import { Walk } from './walk.ts';

export type Verification = {
  ok: boolean;
  /** Authentic records. */
  events: number;
  segments: number;
  /** `none` when no head is stored, as for a chain that Bernstein or another machine wrote. */
  stored_head: 'found' | 'missing' | 'none' | 'unreadable';
  head_error: ErrorReport | null;
  findings: Finding[];
  omitted_findings: number;
  acknowledged: number;
};

export type Progress = (events: number, fraction: number) => void;

export type Acknowledgement = { segment: string; offset: number; reason: string };

/** Checks every signature and link, and that the stored head is still in the chain. */
export async function verifyChain(options: ChainOptions, onProgress?: Progress): Promise<Verification> {
  // A chain that cannot be restored is judged as it stands, and the stored head shows what it lacks.
  await Promise.allSettled([restoreChain(options)]);
  // The head is read first: it is written last, so the snapshot is sure to reach it.
  const [stored] = await Promise.allSettled([storedHead(options.heads)]);
  const head = stored.status === 'fulfilled' ? stored.value : undefined;
  const segments = await snapshotChain(options.recordsDir);
  const findings = new Findings();
  const key = segments.length === 0 ? Buffer.alloc(0) : readKey(options.keyPath);
  const walk = new Walk(key, findings, head?.hmac);

  const total = segments.reduce((sum, { size }) => sum + size, 0);
  let done = 0;
  for (const segment of segments) {
    const { name, path, archived, size } = segment;
    try {
      for await (const lines of readLines(segment, size)) {
        for (const line of lines) walk.line(name, line);
        const last = lines.at(-1);
        if (last) onProgress?.(walk.events, (done + (archived ? 0 : last.end)) / total);
      }
    } catch (error) {
      if (!isDamagedArchive(error)) throw recordError('read the audit chain', path, error);
      walk.damage(name, null, `its archive cannot be unpacked: ${messageOf(error)}`);
    }
    walk.endSegment(name, !archived && segment === segments.at(-1));
    done += size;
  }

  const isCut = head !== undefined && walk.awaited !== undefined;
  if (isCut) findings.cut(head.segment, head.offset);
  const isUnreadable = stored.status === 'rejected';
  return {
    ok: findings.open.length === 0 && !isUnreadable,
    events: walk.events,
    segments: segments.length,
    stored_head: isUnreadable ? 'unreadable' : isCut ? 'missing' : head ? 'found' : 'none',
    head_error: isUnreadable ? reportOf(stored.reason) : null,
    findings: findings.open,
    omitted_findings: findings.omitted,
    acknowledged: findings.acknowledged,
  };
}

/** Records that the operator accepts a tear or a cut. Only one that verification reports can be acknowledged. */
export async function acknowledgeTear(
  options: ChainOptions,
  { segment, offset, reason }: Acknowledgement,
  onProgress?: Progress,
): Promise<void> {
  if (reason.trim() === '') throw new UsageError('the reason is empty', { hint: 'say what caused the tear' });
  const { findings } = await verifyChain(options, onProgress);
  if (!findings.some((finding) => isAt(finding, segment, offset))) {
    throw new SupervisorError('not_found', `\`${segment}\` has no unacknowledged tear at byte ${offset}`, {
      hint: '`audit verify` prints the segment and the offset of each tear',
    });
  }
  const chain = new AuditChain(options);
  await chain.append(acknowledgementEvent(segment, offset, reason)).finally(() => chain.close());
}
