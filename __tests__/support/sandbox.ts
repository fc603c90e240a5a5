// Sandboxes that a test enters by itself, with no supervisor, and the means to launch as a user who is not root.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import { projectPolicyPaths } from '../../lib/policy/candidates.ts';
import { enterSandbox } from '../../lib/sandbox/enter.ts';
import { BACKEND, IS_SRT, TO_BACKEND } from './backend.ts';
import { installAt } from './installation.ts';
import { ROOT_USER } from './needs.ts';
import { ROOT, until, World } from './world.ts';

export const NOBODY = 65534;
export const AUTHOR = ['-c', 'user.name=agent', '-c', 'user.email=agent@example.invalid'];

/** srt does not start without a proxy. This one serves nobody. */
const proxy = IS_SRT ? await deadEnd() : undefined;

async function deadEnd() {
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: server.address().port, password: 'made-up' };
}

export function git(world, ...args) {
  return execFileSync('git', [...AUTHOR, ...args], { cwd: world.project, env: world.env, stdio: 'pipe' }).toString();
}

export function repository(files = {}, options = {}) {
  const world = new World({ 'src/main.c': '', ...files }, options);
  git(world, 'init', '--initial-branch=main');
  git(world, 'add', '.');
  git(world, 'commit', '-m', 'start');
  return world;
}

/** The plan and the command for `enterSandbox`. `settings` are the operator's paths. */
export function request(world, argv, { cwd = world.project, env = world.env, hostEnv, settings, agent, ...rest } = {}) {
  const plan = {
    backend: BACKEND,
    ...(IS_SRT && { isIsolated: true, ports: [] }),
    sessionId: 'backend-00000000',
    projectRoot: world.project,
    home: { project: 'pay', role: 'backend' },
    agent: { id: 'generic', sharesLogin: true, directories: [], ...agent },
    operator: { writable: [], readable: [], hidden: [], ...settings },
    project: { writable: [], readable: [] },
    policyPaths: projectPolicyPaths(world.project),
    protectedPaths: [world.path('.sdd')],
    hiddenPaths: [],
    credentialPaths: [],
    ...rest,
  };
  hostEnv ??= { ...world.env, PATH: world.env.PATH + TO_BACKEND };
  return [plan, { argv, env, cwd, hostEnv, proxy, terminal: false }];
}

/** Starts a sandbox. Its `finish` closes the input, waits, leaves, and adds the closing `note` to the result. */
export function start(world, argv, options) {
  const [plan, command] = request(world, argv, options);
  const entry = enterSandbox(plan, command);
  const blank = Object.fromEntries(Object.keys(world.env).map((name) => [name, undefined]));
  const handle = world.spawn(entry.argv, { env: { ...blank, ...command.env, ...entry.backendEnv }, input: null });
  entry.attend(handle.pid);
  const finish = async () => {
    handle.child.stdin.end();
    return { ...(await handle.done), note: await entry.leave() };
  };
  return Object.assign(handle, { cleanup: entry.cleanup, finish });
}

export const run = async (...args) => start(...args).finish();

/** A shell that stays open. It runs each line of its input, and `ask` gives the output, or `undefined` for a failure. */
export const SHELL = ['sh', '-c', 'while read -r line; do (eval "$line") 2>/dev/null </dev/null; echo "<$?>"; done'];

export async function ask(shell, line) {
  const from = shell.stdout.length;
  shell.child.stdin.write(`${line}\n`);
  const [, output, code] = await until(() => /^(.*)<(\d+)>\n$/s.exec(shell.stdout.slice(from)), `an answer to ${line}`);
  return code === '0' ? output : undefined;
}

/** Runs shell commands inside, and expects exactly those of `can` to succeed. */
export async function expectAccess(world, { can = [], cannot = [] }, options) {
  const script = 'for command; do (eval "$command") >/dev/null 2>&1 && printf "%s\\n" "$command"; done; true';
  const { code, stdout, stderr, note } = await run(world, ['sh', '-c', script, 'sh', ...cannot, ...can], options);
  expect([code, stderr]).toEqual([0, '']);
  expect(stdout.split('\n').slice(0, -1)).toEqual(can);
  return note;
}

/** Gives the world to a user who is not root, and returns what to put before a command to run it as them. */
export function asOrdinaryUser(world) {
  const withCommand = (user) => ({ ...user, command: [user.node, join(user.root, 'bin/bernstein-supervisor.js')] });
  if (!ROOT_USER.met) return withCommand({ prefix: [], node: process.execPath, root: ROOT });
  const { prefix, node, root } = installAt(world.path('../installation'));
  execFileSync('chown', ['-hR', `${NOBODY}:${NOBODY}`, world.base]);
  const become = ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'];
  return withCommand({ prefix: [...prefix, ...become], node, root });
}
