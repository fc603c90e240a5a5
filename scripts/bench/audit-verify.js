// Peak memory and time of `audit verify` and `audit query` on a long chain: node scripts/bench/audit-verify.js [EVENTS]
import { spawnSync } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const BIN = fileURLToPath(new URL('../../bin/bernstein-supervisor.js', import.meta.url));
const KEY = 'a-made-up-key';
const LIMIT_MB = 150;
const REPORT_PEAK = `process.on('exit', () => require('node:fs').writeSync(3, String(process.resourceUsage().maxRSS)));`;

const count = Number(process.argv[2] ?? 1_000_000);
const home = mkdtempSync(join(tmpdir(), 'bernstein-bench-'));
try {
  const segment = join(home, '.sdd/audit/2026-01-01.jsonl');
  mkdirSync(dirname(segment), { recursive: true });
  writeFileSync(join(home, 'key'), KEY, { mode: 0o600 });
  writeFileSync(join(home, 'report-peak.cjs'), REPORT_PEAK);
  writeChain(segment);
  console.log(`${count} events, ${Math.round(statSync(segment).size / 1e6)} MB, Node ${process.version}`);
  measure('audit', 'verify');
  measure('audit', 'query');
  measure('audit', 'query', '--json', '--limit', String(count));
} finally {
  rmSync(home, { recursive: true, force: true });
}

function writeChain(path) {
  const subject = `{"adapter": "claude", "endpoint": "", "model": "claude-sonnet-4", "role": "backend", "sandbox": "none", "task_type": "standard"}`;
  const front = `{"actor": "spawner", "details": {"effect": "none", "mode": "enforce", "reason": "no admission rule matched", "rule_id": "", "subject": ${subject}}, "event_type": "admission_refusal", `;
  let previous = '0'.repeat(64);
  let lines = '';
  for (let index = 1; index <= count; index++) {
    const back = `"prev_hmac": "${previous}", "resource_id": "backend-${index}", "resource_type": "agent_session", "timestamp": "2026-01-01T00:00:00.000000Z"}`;
    previous = createHmac('sha256', KEY).update(`${previous}${front}${back}`).digest('hex');
    lines += `${front}"hmac": "${previous}", ${back}\n`;
    if (index % 1000 === 0 || index === count) {
      appendFileSync(path, lines);
      lines = '';
    }
  }
}

function measure(...args) {
  const started = performance.now();
  const { status, output } = spawnSync(
    process.execPath,
    ['-r', join(home, 'report-peak.cjs'), BIN, ...args, '-w', home],
    {
      env: { HOME: home, BERNSTEIN_AUDIT_KEY_PATH: join(home, 'key') },
      stdio: ['ignore', 'ignore', 'inherit', 'pipe'],
    },
  );
  const megabytes = Math.round((Number(output[3]) * 1024) / 1e6);
  const seconds = ((performance.now() - started) / 1000).toFixed(1);
  console.log(`${args.join(' ')}: exit ${status}, ${seconds} s, peak ${megabytes} MB`);
  if (status !== 0 || megabytes >= LIMIT_MB) process.exitCode = 1;
}
