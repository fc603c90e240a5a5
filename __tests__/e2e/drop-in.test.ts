import { randomBytes } from 'node:crypto';
import { chmodSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { stateOf } from '../support/agent-tree.ts';
import { BIN, closeWorlds, fixture, ROOT, until, World } from '../support/world.ts';

const world = new World({ 'sub dir/file': 'text\n', bytes: randomBytes(300_000) });
const RUN = [process.execPath, BIN, 'run', '--'];
afterAll(closeWorlds);

/** Runs the scene with and without `run` before the command, and returns what both gave. */
async function bothWays(scene) {
  const [direct, supervised] = await Promise.all([[], RUN].map(scene));
  expect(supervised).toEqual(direct);
  return supervised;
}

const command = (argv) => bothWays((run) => world.spawn([...run, ...argv]).done);
/** `"$@"` is the launcher, or nothing. */
const script = (text) => bothWays((run) => world.spawn(['bash', '-c', text, 'bash', ...run]).done);

test.concurrent.each([
  ['exit 7', { code: 7, signal: null }],
  ['exit 143', { code: 143, signal: null }],
  ['kill -TERM $$', { code: null, signal: 'SIGTERM' }],
  ['kill -KILL $$', { code: null, signal: 'SIGKILL' }],
  ['kill -USR1 $$', { code: null, signal: 'SIGUSR1' }],
  ['ulimit -c 0; kill -SEGV $$', { code: null, signal: 'SIGSEGV' }],
])('`%s` gives the same status, and no message', async (text, status) => {
  expect(await command(['sh', '-c', text])).toEqual({ ...status, stdout: '', stderr: '' });
});

test.concurrent('`yes` into `head` dies quietly of SIGPIPE', async () => {
  expect(await script('"$@" yes | head -1; echo $PIPESTATUS')).toMatchObject({ stdout: 'y\n141\n', stderr: '' });
});

test.concurrent('binary input and output pass through pipes whole, to the end of input', async () => {
  expect(await script('cat bytes | "$@" tee /dev/fd/3 3>copy$# | cmp - bytes && cmp copy$# bytes')).toMatchObject({
    code: 0,
  });
});

test.concurrent('input that the agent does not read is left for the next reader', async () => {
  const { stdout } = await script(`printf 'a\\nb\\n' | { "$@" sh -c 'read x; echo "agent $x"'; cat; }`);
  expect(stdout).toBe('agent a\nb\n');
});

test.concurrent('arguments arrive untouched', async () => {
  const words = ['', ' a  b ', '$HOME', '`id`; *', '"\'\\', 'line\nbreak', 'é日本😀', '--', '--help', '--role', '-e'];
  const { stdout } = await command(['printf', '%s\\0', ...words]);
  expect(stdout.split('\0').slice(0, -1)).toEqual(words);
});

test.concurrent('an argument that could not arrive untouched is refused', async () => {
  const { code, stderr } = await world.spawn(['bash', '-c', `"$@" echo $'\\xff'`, 'bash', ...RUN]).done;
  expect([code, stderr]).toEqual([2, expect.stringContaining('not valid UTF-8')]);
});

test.concurrent('the directory, umask, signal masks, descriptors and their flags are the same', async () => {
  const probe = `pwd -P; umask; cat <&5; cat /dev/fd/63; ls /proc/$$/fd; grep -h flags /proc/$$/fdinfo/[012]
    exec grep "^Sig[BI]" /proc/self/status`;
  const { stdout } = await script(
    `cd 'sub dir'; umask 027; "$@" sh -c '${probe}' sh <(echo piped) 5<file 16<file 17<file 40<file | cat`,
  );
  expect(stdout).toContain(`${world.path('sub dir')}\n0027\ntext\npiped\n0\n1\n`);
});

test.concurrent('a descriptor that native code in the runner leaves inheritable does not reach the agent', async () => {
  // The runner listens for TERM once it has listed the caller's descriptors.
  const leak = world.write(
    'leak.cjs',
    `process.on('newListener', (name) => {
      if (name !== 'SIGTERM') return;
      const open = require(${JSON.stringify(join(ROOT, 'node_modules/koffi'))}).load(null).func('int open(str, int)');
      if (open('bytes', 0) > 2) require('node:fs').writeSync(2, 'leaked');
    });`,
  );
  const agent = ['sh', '-c', 'ls /proc/$$/fd'];
  const leaky = [process.execPath, '--require', leak, ...RUN.slice(1)];
  const [direct, supervised] = await Promise.all([[], leaky].map((run) => world.spawn([...run, ...agent]).done));
  expect(supervised).toEqual({ ...direct, stderr: expect.stringContaining('leaked') });
});

test.concurrent("closing a connection does not make the agent's pipes non-blocking", async () => {
  const ask = `"$0" "$1" task show >/dev/null 2>&1; grep -h flags /proc/$$/fdinfo/[012]`;
  const text = `: | "$@" run -- sh -c '${ask}' "$@" 2>&1 | cat`;
  const { stdout } = await world.spawn(['bash', '-c', text, 'bash', process.execPath, BIN]).done;
  expect(stdout).toBe('flags:\t00\nflags:\t01\nflags:\t01\n');
});

test.concurrent('a command that starts no agent leaves shared pipes blocking', async () => {
  const flags = 'grep -h flags /proc/self/fdinfo/[01]';
  const text = `id=$("$@" run -- printenv BERNSTEIN_SESSION_ID); : | { ${flags}; "$@" wait $id; ${flags}; } | cat`;
  const { stdout } = await world.spawn(['bash', '-c', text, 'bash', process.execPath, BIN]).done;
  expect(stdout).toBe('flags:\t00\nflags:\t01\n'.repeat(2));
});

test.concurrent("a process substitution of the shell's is no part of the agent", async () => {
  const { stdout } = await script(`(exec "$@" echo hello > >(tr a-z A-Z)) | cat`);
  expect(stdout).toBe('HELLO\n');
});

test.concurrent.each([
  ['no-such-program', 127, 'command not found: `no-such-program`'],
  ['./no-interpreter', 127, 'the interpreter on its `#!` line'],
  ['./bytes', 126, 'permission denied'],
  ['./bytes/below', 126, 'its path leads through a file'],
])('`%s` exits with %i, as under `env`', async (program, code, message) => {
  if (program === './no-interpreter') chmodSync(world.write(program, '#!/no/such/shell\n'), 0o755);
  const [direct, supervised] = await Promise.all([['env'], RUN].map((run) => world.spawn([...run, program]).done));
  expect([direct.code, supervised.code, supervised.stderr]).toEqual([code, code, expect.stringContaining(message)]);
});

test.concurrent('with no terminal, each signal sent to the runner reaches the agent once', async () => {
  const signals = ['SIGTERM', 'SIGHUP', 'SIGUSR1', 'SIGUSR2', 'SIGALRM', 'SIGQUIT', 'SIGINT'];
  const result = await bothWays(async (run) => {
    const handle = world.spawn([...run, process.execPath, fixture('agents/signals.js')]);
    await until(() => handle.stdout.includes('ready'));
    for (const signal of signals) {
      handle.child.kill(signal);
      await until(() => handle.stdout.includes(signal));
    }
    const { code, stdout, stderr } = await handle.done;
    return { code, stderr, lines: stdout.trim().split('\n').slice(1) };
  });
  expect(result).toEqual({ code: 3, stderr: '', lines: [...signals.map((name) => `got ${name}`), 'cleaned up'] });
});

test.concurrent('with no terminal, CONT resumes an agent that has suspended itself', async () => {
  const code = await bothWays(async (run) => {
    const handle = world.spawn([...run, 'sh', '-c', 'echo $$; kill -STOP $$; exit 4']);
    await until(() => stateOf(handle.stdout.trim() || 0) === 'T');
    handle.child.kill('SIGCONT');
    return (await handle.done).code;
  });
  expect(code).toBe(4);
});

test.concurrent("an agent's crash makes neither `run` nor `wait` dump its own memory", async () => {
  const text = `ulimit -c hard; id=$("$@" run -w .. -- sh -c 'ulimit -c 0; echo $BERNSTEIN_SESSION_ID; kill -ABRT $$')
    "$@" wait -w .. $id`;
  world.write('cores/.keep', '');
  const { stderr } = await world.spawn(['bash', '-c', `${text}; :`, 'bash', process.execPath, BIN], {
    cwd: world.path('cores'),
  }).done;
  expect(stderr).toContain('Aborted');
  expect(stderr).not.toContain('core dumped');
  expect(readdirSync(world.path('cores'))).toEqual(['.keep']);
});
