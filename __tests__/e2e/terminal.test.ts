import { afterAll, describe, expect } from '@jest/globals';
import { RESET_SCREEN } from '../../lib/system/terminal.ts';
import { AgentTree, stateOf } from '../support/agent-tree.ts';
import { testWith } from '../support/needs.ts';
import { KEYS, Shell } from '../support/shell.ts';
import { BIN, closeWorlds, fixture, isAlive, until, World } from '../support/world.ts';

const test = testWith('script', 'bash');
const SIGNALS = `node ${fixture('agents/signals.js')}`;
const world = new World({}, { settings: { stop_grace: '200ms' } });
const shells = [];

afterAll(async () => {
  await Promise.all(shells.map((shell) => shell.hangUp()));
  await closeWorlds();
});

async function open(launcher) {
  const shell = await Shell.open(world, launcher);
  shells.push(shell);
  return shell;
}

/** Plays the scene with and without `run`, and returns what both showed. */
async function bothWays(scene) {
  const [direct, supervised] = await Promise.all(['', undefined].map(async (launcher) => scene(await open(launcher))));
  expect(supervised).toEqual(direct);
  return supervised;
}

async function start(shell, line) {
  shell.type(`${line}\n`);
  return Number((await shell.see(/ready (\d+)\r?\n/))[1]);
}

async function press(shell, key) {
  shell.type(key);
  return shell.prompt();
}

describe('as in a direct launch', () => {
  test("all three descriptors are the shell's own terminal, with typed input and its end", async () => {
    const seen = await bothWays(async (shell) => {
      await start(shell, `$RUN sh -c 'echo ready $$; readlink /proc/$$/fd/[012]; cat'`);
      const { status, output } = await press(shell, `typed\n${KEYS.endOfFile}`);
      return [status, output.replaceAll(shell.device, 'tty')];
    });
    expect(seen).toEqual([0, 'tty\ntty\ntty\ntyped']);
  });

  test('a resize, Ctrl-\\ and Ctrl-C each arrive once, and the agent has time to clean up', async () => {
    const seen = await bothWays(async (shell) => {
      await start(shell, `$RUN ${SIGNALS}`);
      await world.spawn(['stty', '-F', shell.device, 'cols', '97', 'rows', '31']).done;
      await shell.see(/size 97x31/);
      shell.type(KEYS.quit);
      await shell.see(/got SIGQUIT/);
      return press(shell, KEYS.interrupt);
    });
    expect(seen).toEqual({ status: 3, output: 'got SIGINT\ncleaned up' });
  });

  test('Ctrl-C that kills the agent also ends the loop around it', async () => {
    const seen = await bothWays(async (shell) => {
      await start(shell, `bash -c 'for n in 1 2; do $RUN sh -c "echo ready 0; exec sleep 600"; done'`);
      return press(shell, KEYS.interrupt);
    });
    expect(seen).toEqual({ status: 130, output: '' });
  });

  test('Ctrl-Z suspends the job, again and again, and `fg` and `bg` resume it', async () => {
    const seen = await bothWays(async (shell) => {
      const pid = await start(shell, `$RUN sh -c 'echo ready $$; exec cat'`);
      const statuses = [];
      for (const word of ['one', 'two']) {
        statuses.push((await press(shell, KEYS.suspend)).status, stateOf(pid));
        shell.type('fg\n');
        await until(() => stateOf(pid) !== 'T');
        shell.type(`${word}\n`);
        await shell.see(new RegExp(word));
      }
      await press(shell, KEYS.suspend);
      // In the background, reading the terminal suspends it once more.
      statuses.push((await shell.run('bg; wait %1')).status);
      return [...statuses, (await shell.run(`fg\n${KEYS.endOfFile}`.trimEnd())).status];
    });
    expect(seen).toEqual([148, 'T', 148, 'T', 149, 0]);
  });

  test('an agent that suspends itself gives the prompt back', async () => {
    const seen = await bothWays(async (shell) => [
      (await shell.run(`$RUN sh -c 'kill -STOP $$; kill -TSTP $$; kill -TSTP 0; exit 5'`)).status,
      (await shell.run('fg')).status,
      (await shell.run('fg')).status,
      (await shell.run('fg')).status,
    ]);
    expect(seen).toEqual([147, 148, 148, 5]);
  });

  test('keys reach an agent that makes a process group of its own', async () => {
    const seen = await bothWays(async (shell) => {
      const pid = await start(shell, `$RUN timeout 600 sh -c 'echo ready $$; exec sleep 600'`);
      const suspended = await press(shell, KEYS.suspend);
      await until(() => stateOf(pid) === 'T');
      shell.type('fg\n');
      await until(() => stateOf(pid) !== 'T');
      return [suspended.status, (await press(shell, KEYS.interrupt)).status];
    });
    expect(seen).toEqual([148, 130]);
  });

  test('an agent with job control of its own takes the terminal and gives it back', async () => {
    const seen = await bothWays(async (shell) => {
      await shell.run(`$RUN env PS1='<status 4$?>' bash --norc --noediting +o history`);
      await start(shell, `sh -c 'echo ready $$; exec sleep 600'`);
      return [(await press(shell, KEYS.interrupt)).status, (await shell.run('exit 6')).status];
    });
    expect(seen).toEqual([4130, 6]);
  });

  test('modes that the agent sets on purpose stay', async () => {
    const seen = await bothWays(async (shell) => (await shell.run('$RUN stty -ixon; stty -a')).output);
    expect(seen).toContain('-ixon');
  });

  test('closing the terminal ends the agent', async () => {
    await bothWays(async (shell) => {
      const pid = await start(shell, `$RUN sh -c 'echo ready $$; exec sleep 600'`);
      await shell.hangUp();
      return until(() => !isAlive(pid));
    });
  });
});

describe('after a kill', () => {
  const FULL_SCREEN = `stty raw; printf "\\033[?1049h\\033[?25l"; echo ready $$; echo "$BERNSTEIN_SESSION_ID $PPID;"`;
  const stop = (_pid, session) => world.ok(['stop', session]);

  /** The outer `sh` keeps bash from putting the modes back itself. */
  async function killed(flags, rest, kill) {
    const shell = await open();
    const modes = (await shell.run('stty -g')).output;
    const pid = await start(shell, `sh -c '"$@"; stty -g' sh $BS run ${flags} -- sh -c '${FULL_SCREEN}; ${rest}'`);
    await kill(pid, (await shell.see(/(\S+) \d+;/))[1]);
    const { output } = await shell.prompt();
    return { screen: output.includes(RESET_SCREEN), modes: output.endsWith(modes) };
  }

  test('the modes, cursor and screen are restored', async () => {
    const results = await Promise.all([
      killed('', 'exec sleep 600', stop),
      killed('--timeout 1s', 'exec sleep 600', () => {}),
      killed('', 'exec sleep 600', (pid) => process.kill(pid, 'SIGKILL')),
      killed('', 'exec sleep 600', (pid) => process.kill(pid, 'SIGTERM')),
      // A launcher that exits and leaves the real agent, and one that reports its death.
      killed('', 'sleep 600 & exit 0', () => {}),
      killed('', 'exit 137', () => {}),
    ]);
    expect(results).toEqual(Array(6).fill({ screen: true, modes: true }));
  });

  test("the guard restores a killed runner's screen", async () => {
    const shell = await open();
    await start(shell, `$RUN sh -c '${FULL_SCREEN}; exec sleep 600'`);
    const [, session, runner] = await shell.see(/(\S+) (\d+);/);
    await until(async () => (await world.json(['inspect', session])).pid);
    process.kill(Number(runner), 'SIGKILL');
    expect((await shell.see(/\[\?25h/)).before).toContain('[?1049l');
  });

  testWith('tmux')('the shell goes on beneath its earlier output, whichever screen the agent was on', async () => {
    const tmux = async (...args) => (await world.spawn(['tmux', '-S', world.path('tmux'), ...args]).done).stdout;
    const killedAfter = (codes) => `${BIN} run -- sh -c 'printf "${codes}"; kill -KILL $$' 2>/dev/null`;
    const lines = ['exec 2>/dev/null', 'echo 1', killedAfter('\\033[?1049h\\033[?25l\\033[9;9Hdrawn'), 'echo 2'];
    await tmux('-f', '/dev/null', 'new', '-d', 'sh', '-c', [...lines, killedAfter(''), 'echo 3', 'cat'].join('; '));
    try {
      const screen = await until(async () => /.*3/s.exec(await tmux('capture-pane', '-p')));
      expect([screen[0], await tmux('display', '-p', '#{alternate_on} #{cursor_flag}')]).toEqual(['1\n2\n3', '0 1\n']);
    } finally {
      await tmux('kill-server');
    }
  });

  test("a pager's terminal is left alone", async () => {
    const shell = await open();
    const pager = 'sh -c "read _; stty -icanon <&2; cat; stty -a <&2"';
    const { output } = await shell.run(`$BS run --timeout 500ms -- sh -c 'echo; exec sleep 600' | ${pager}`);
    expect(output).toContain('-icanon');
    expect(output).not.toContain('\x1b');
  });
});

test('`stop` ends a suspended job, and leaves the terminal to the shell', async () => {
  const shell = await open();
  const tree = new AgentTree(world, { stubborn: true });
  shell.type(`$RUN ${tree.argv.join(' ')}\n`);
  await tree.ready();
  await press(shell, KEYS.suspend);

  expect(await world.ok(['stop', tree.session])).toBe(`${tree.session} stopped\n`);
  expect(tree.survivors()).toEqual([]);
  await until(() => !isAlive(tree.runner));
  expect((await shell.run('true')).output).not.toContain('\x1b');
});
