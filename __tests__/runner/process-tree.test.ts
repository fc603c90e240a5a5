import { afterAll, expect, test } from '@jest/globals';
import { ProcessTree } from '../../lib/runner/process-tree.ts';
import { newMark } from '../../lib/system/process-mark.ts';
import { inspectProcess, signalProcess } from '../../lib/system/processes.ts';
import { closeWorlds, until, World } from '../support/world.ts';

afterAll(closeWorlds);

test('a pid that now belongs to a later process is never signalled', async () => {
  const { pid, done } = new World().spawn(['sleep', '600']);
  const earlier = { pid, started: String(inspectProcess(pid).started - 1) };
  signalProcess(earlier, 'SIGKILL');
  await new ProcessTree(newMark(), earlier).end(0);
  signalProcess(inspectProcess(pid), 'SIGUSR2');
  expect((await done).signal).toBe('SIGUSR2');
});

test("a process cannot pass for dead, or for another's child, by its name", async () => {
  const handle = new World().spawn(['sh', '-c', 'printf ") Z 1 1 (" >/proc/$$/comm; echo; read _'], { input: null });
  await until(() => handle.stdout);
  expect(inspectProcess(handle.pid)).toMatchObject({ parent: process.pid, group: handle.pid, state: 'running' });
});

test('a suspended process is woken to act on TERM', async () => {
  const { pid, done } = new World().spawn(['sh', '-c', 'trap "exit 3" TERM; kill -STOP $$; exit 4']);
  await until(() => inspectProcess(pid).state === 'stopped');
  await new ProcessTree(newMark(), inspectProcess(pid)).end(600_000);
  expect((await done).code).toBe(3);
});
