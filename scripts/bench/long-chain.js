import { createHmac } from 'node:crypto';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const KEY = 'a-made-up-key';
const SUBJECT = `{"adapter": "claude", "endpoint": "", "model": "claude-sonnet-4", "role": "backend", "sandbox": "none", "task_type": "standard"}`;
const FRONT = `{"actor": "spawner", "details": {"effect": "none", "mode": "enforce", "reason": "no admission rule matched", "rule_id": "", "subject": ${SUBJECT}}, "event_type": "admission_refusal", `;

/** Gives a new project a valid chain of `count` events, all in today's file. */
export function writeLongChain(project, count) {
  const today = new Date().toISOString().slice(0, 10);
  const folder = join(project.root, '.sdd/audit');
  mkdirSync(folder, { recursive: true });
  project.env.BERNSTEIN_AUDIT_KEY_PATH = join(project.base, 'audit.key');
  writeFileSync(project.env.BERNSTEIN_AUDIT_KEY_PATH, KEY, { mode: 0o600 });

  let previous = '0'.repeat(64);
  let lines = '';
  for (let index = 1; index <= count; index++) {
    const back = `"prev_hmac": "${previous}", "resource_id": "backend-${index}", "resource_type": "agent_session", "timestamp": "${today}T00:00:00.000000Z"}`;
    previous = createHmac('sha256', KEY).update(`${previous}${FRONT}${back}`).digest('hex');
    lines += `${FRONT}"hmac": "${previous}", ${back}\n`;
    if (index % 1000 === 0 || index === count) {
      appendFileSync(join(folder, `${today}.jsonl`), lines);
      lines = '';
    }
  }
}
