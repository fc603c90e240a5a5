import type { ErrorReport } from '../common/errors.ts';
import { counted } from '../common/text.ts';
import type { Finding } from './findings.ts';
import type { Verification } from './verify.ts';

type Problem = Pick<ErrorReport, 'message' | 'at' | 'hint'>;

export function problemsOf({ findings, omitted_findings, head_error, events }: Verification): Problem[] {
  const problems = findings.map(describeFinding);
  if (omitted_findings > 0) problems.push({ message: `${omitted_findings} more places are damaged` });
  if (events === 0 && findings.some(({ kind }) => kind === 'damage')) {
    problems.push({
      message: 'no record is signed with this key',
      hint: 'if the chain was written elsewhere, name its key with BERNSTEIN_AUDIT_KEY_PATH',
    });
  }
  if (head_error !== null) {
    const { message, at, hint } = head_error;
    problems.push(
      { message: 'the stored head cannot be read, so a cut-off end would not show' },
      { message, at, hint },
    );
  }
  return problems;
}

export function summaryOf({ ok, events, segments, acknowledged, stored_head }: Verification): string {
  if (ok && segments === 0) return 'the chain is empty';
  const parts = [`${counted(events, 'event')} in ${counted(segments, 'segment')}`];
  if (acknowledged > 0) parts.push(counted(acknowledged, 'acknowledged tear'));
  if (stored_head === 'none') parts.push('no stored head to compare the end with');
  return `the chain ${ok ? 'verifies' : 'does not verify'}: ${parts.join(', ')}`;
}

function describeFinding(finding: Finding): Problem {
  const { segment, message } = finding;
  if (finding.kind === 'damage') return { at: finding.line ? `${segment}:${finding.line}` : segment, message };
  // A cloned repository can name a segment, and the hint will be pasted into a shell.
  const name = /^[\w.-]+$/.test(segment) ? segment : 'FILE';
  return {
    at: `${segment}, byte ${finding.byte_offset}`,
    message,
    hint: `once you know why, run \`audit ack-tear --segment ${name} --offset ${finding.byte_offset} --reason TEXT\``,
  };
}
