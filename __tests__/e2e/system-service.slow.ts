import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect } from '@jest/globals';
import { AWKWARD, MACHINE_NEEDS, Machine } from '../support/machine.ts';
import { testWith } from '../support/needs.ts';
import { ROOT, until } from '../support/world.ts';

// These tests are the steps of the arrangement in docs/services.md, with that page's settings and an awkward path.
const step = testWith(...MACHINE_NEEDS);
const PROJECT = `/srv/${AWKWARD}`;
const [, SETTINGS] = /```yaml\n(# \/etc\/bernstein.*?)```/s.exec(readFileSync(join(ROOT, 'docs/services.md'), 'utf8'));
const SECRET_FILES =
  '/var/lib/bernstein/.local/state/bernstein/supervisor/*/operator.token /run/credentials/*/anthropic';

let machine;
let unit;
let asAlice;
afterAll(() => machine?.close());

const ok = (user, script, env) => machine.ok(user, `cd "$PROJECT/work"\n${script}`, { env: { PROJECT, ...env } });
const start = (user, script, env) => machine.start(user, `cd "$PROJECT/work"\n${script}`, { env: { PROJECT, ...env } });

step('root installs it, and is warned until the project is mounted nosuid', async () => {
  machine = new Machine();
  await machine.boot();
  const setUp = `
    mount -o remount,bind,suid /srv
    install -d -o bernstein -g agents -m 2750 "$PROJECT"
    install -d -o bernstein -g agents -m 2770 "$PROJECT/work"
    install -o bernstein -m 640 /dev/null "$PROJECT/bernstein.yaml"
    install -d -m 700 /etc/credstore
    echo marker-key > /etc/credstore/anthropic
    install -d /etc/bernstein
    printf 'project: pay\n%s' "$1" > /etc/bernstein/supervisor.yaml`;
  await machine.ok('root', setUp, { env: { PROJECT }, args: [SETTINGS] });
  const install = 'bs service install --format systemd-system --json';
  expect(await start('alice', install).done).toMatchObject({
    code: 125,
    stderr: expect.stringMatching(/mount it with `nosuid`.*a system service needs root/s),
  });

  const { stdout, stderr } = await start('root', `mount --bind -o nosuid "$PROJECT" "$PROJECT"; ${install}`).done;
  expect(stderr).toBe('');
  const { name, next } = JSON.parse(stdout);
  unit = name;
  await ok('root', next.join('\n'));
  await ok('bernstein', 'bs acl grant role:developers /fleet/secret/ANTHROPIC_API_KEY read');
  asAlice = {
    BERNSTEIN_SUPERVISOR_URL: '/run/bernstein/pay.sock',
    BERNSTEIN_SUPERVISOR_TOKEN: await ok('bernstein', 'bs token create user:alice'),
  };
});

step('a token is of no use outside the group, nor the group without a token', async () => {
  const [outsider, tokenless, detaching] = await Promise.all([
    machine.start('mallory', 'bs run --role backend -- true', { env: asAlice }).done,
    start('alice', 'bs run --role backend -- true').done,
    start('alice', 'bs run --role backend --detach --sandbox bwrap -- true', asAlice).done,
  ]);
  expect(outsider).toMatchObject({ code: 125, stderr: expect.stringContaining('EACCES') });
  expect(tokenless).toMatchObject({ code: 125, stderr: expect.stringContaining('--server') });
  expect(detaching).toMatchObject({ code: 77, stderr: expect.stringMatching(/`control`|only the operator/) });
});

step('a detached agent must be sandboxed', async () => {
  expect(await start('bernstein', 'bs run --detach -- true').done).toMatchObject({
    code: 77,
    stderr: expect.stringContaining('require a detached agent to be sandboxed'),
  });
});

step("agents of both kinds get their key, cannot read the supervisor's files, and outlive a restart", async () => {
  const AGENT = `echo "$(id -u) $ANTHROPIC_API_KEY"; cat ${SECRET_FILES} 2>&- || echo unreadable; read _ < go`;
  expect(await ok('bernstein', `mkfifo go; cat ${SECRET_FILES}`)).toMatch(/^bs_.+marker-key$/s);
  const foreground = start('alice', 'bs run --role backend -- sh -c "$AGENT"', { ...asAlice, AGENT });
  const detached = await ok('bernstein', 'bs run --detach --sandbox bwrap -- sh -c "{ $AGENT; } > out; exit 7"', {
    AGENT,
  });
  await until(() => foreground.stdout.split('\n').length > 2 || foreground.child.exitCode !== null);
  expect(foreground.stdout).toBe('1001 marker-key\nunreadable\n');

  await ok('root', `systemctl restart ${unit}; systemctl reload ${unit}`);
  const sessions = JSON.parse(await ok('alice', 'bs ps --json', asAlice));
  expect(sessions.map(({ state }) => state)).toEqual(['running', 'running']);

  // The supervisor cannot signal another user's process, so the order must reach the runner through the socket.
  await ok('bernstein', `bs stop ${sessions.find(({ role }) => role === 'backend').session_id}`);
  expect((await foreground.done).code).toBe(143);
  expect((await start('bernstein', `echo > go; bs wait ${detached}`).done).code).toBe(7);
  expect(machine.read(`${PROJECT}/work/out`)).toBe('900 marker-key\nunreadable\n');
});
