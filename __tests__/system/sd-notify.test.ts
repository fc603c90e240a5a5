import { readdirSync } from 'node:fs';
import { afterAll, expect, test } from '@jest/globals';
import { notifyServiceManager } from '../../lib/system/sd-notify.ts';
import { testWith } from '../support/needs.ts';
import { closeWorlds, fixture, until, World } from '../support/world.ts';

const world = new World({}, { env: { PATH: process.env.PATH } });
afterAll(closeWorlds);

testWith('python3').each([
  ['a path', world.path('notify é')],
  ['an abstract name', `@${world.base}`],
])('each state is one datagram to %s', async (_, name) => {
  const listener = world.spawn(['python3', fixture('services/notify-listener.py'), name]);
  await until(() => listener.stdout !== '');
  notifyServiceManager({ NOTIFY_SOCKET: name }, 'READY=1');
  notifyServiceManager({ NOTIFY_SOCKET: name }, 'STOPPING=1');
  await until(() => listener.stdout.endsWith('STOPPING=1\n'));
  expect(listener.stdout).toBe('bound\nREADY=1\nSTOPPING=1\n');
});

test('a socket that is unset, gone or too long is no error and leaks no descriptor', () => {
  const notifyAll = () => {
    for (const name of [undefined, '', world.path('gone'), world.path('x'.repeat(300))]) {
      notifyServiceManager({ NOTIFY_SOCKET: name }, 'READY=1');
    }
    return readdirSync('/dev/fd').length;
  };
  const descriptors = notifyAll();
  expect(notifyAll()).toBe(descriptors);
});
