import { readdirSync, statSync, truncateSync } from 'node:fs';
import { afterAll, expect, test } from '@jest/globals';
import { AgentLog, readAgentLog, removeAgentLog } from '../../lib/store/agent-log.ts';
import { closeWorlds, World } from '../support/world.ts';

afterAll(closeWorlds);

/** A log in files of four bytes. */
function logged(...chunks) {
  const world = new World();
  const log = new AgentLog(world.project, 'qa-1', 4);
  const append = (text) => log.append(Buffer.from(text));
  const read = (from) => {
    const { offset, bytes } = readAgentLog(world.project, 'qa-1', from);
    return [offset, String(bytes)];
  };
  chunks.forEach(append);
  return { world, append, read };
}

test('three private files are kept, whatever the size of a write', () => {
  const { world, read } = logged('ab', '', 'cdefghijklmnop', 'q');
  expect(readdirSync(world.path('logs/qa-1')).sort()).toEqual(['12.log', '16.log', '8.log']);
  expect(['logs/qa-1', 'logs/qa-1/8.log'].map((path) => statSync(world.path(path)).mode & 0o077)).toEqual([0, 0]);
  expect([0, 13, 16, 17].map(read)).toEqual([
    [8, 'ijkl'],
    [13, 'nop'],
    [16, 'q'],
    [17, ''],
  ]);
});

test("a reader's offset stays valid across a rotation", () => {
  const { append, read } = logged('abcd');
  expect(read(4)).toEqual([4, '']);
  append('ef');
  expect(read(4)).toEqual([4, 'ef']);
});

test('a stray file, or one that someone has emptied, hides nothing else', () => {
  const { world, read } = logged('abcdef');
  world.write('logs/qa-1/.DS_Store', 'x');
  truncateSync(world.path('logs/qa-1/0.log'));
  expect(read(0)).toEqual([4, 'ef']);
});

test('a removed log reads as empty', () => {
  const { world, read } = logged('abc');
  removeAgentLog(world.project, 'qa-1');
  expect(read(0)).toEqual([0, '']);
});
