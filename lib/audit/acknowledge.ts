import { SupervisorError, UsageError } from '../common/errors.ts';
import { AuditChain, type ChainOptions } from './chain.ts';
import { isAt } from './findings.ts';
import { acknowledgementEvent } from './tears.ts';
import { type Progress, verifyChain } from './verify.ts';

export type Acknowledgement = { segment: string; offset: number; reason: string };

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
  try {
    await chain.append(acknowledgementEvent(segment, offset, reason));
  } finally {
    chain.close();
  }
}
