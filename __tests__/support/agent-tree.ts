// Drives fixtures/agents/tree.sh, and finds its processes in a way that the product does not: by their directory.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { fixture, until } from './world.ts';

let count = 0;

export class AgentTree {
  #world;

  /** A `stubborn` tree has processes that only KILL ends. */
  constructor(world, { stubborn = false } = {}) {
    this.#world = world;
    this.directory = world.path(`tree-${++count}`);
    this.argv = [fixture('agents/tree.sh'), this.directory, ...(stubborn ? ['stubborn'] : [])];
  }

  get hasStarted() {
    return this.#world.exists(this.directory);
  }

  /** Waits until all five processes are up, and sets `pid`, `runner`, `session`, `hub` and `token`. */
  async ready() {
    const path = `${this.directory}/ready`;
    const line = await until(() => this.#world.exists(path) && this.#world.read(path), 'the tree to be up');
    const [pid, runner, session, hub, token] = line.trim().split(' ');
    return Object.assign(this, { pid: Number(pid), runner: Number(runner), session, hub, token });
  }

  /** Makes the top process exit, leaving the others behind. */
  exit(status) {
    return writeFile(`${this.directory}/exit`, `${status}\n`);
  }

  /** Whether the agents' port accepts its token. */
  async hasLease() {
    const headers = { authorization: `Bearer ${this.token}`, connection: 'close' };
    return (await fetch(`${this.hub}/v1/tasks`, { headers })).status === 200;
  }

  survivors() {
    return allPids().filter((pid) => unlessGone(() => readlinkSync(`/proc/${pid}/cwd`)) === this.directory);
  }

  gone() {
    return until(() => this.survivors().length === 0, 'the tree to be gone');
  }
}

export function childrenOf(parent) {
  return allPids().filter((pid) => statOf(pid)?.[1] === String(parent));
}

/** The letter that `ps` shows, such as `T` for suspended. */
export function stateOf(pid) {
  return statOf(pid)?.[0];
}

export function guardOf(runner) {
  const isGuard = (pid) => unlessGone(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8'))?.includes('bernstein-guard');
  return childrenOf(runner).find(isGuard);
}

function allPids() {
  return readdirSync('/proc').map(Number).filter(Number.isInteger);
}

function statOf(pid) {
  return unlessGone(() => readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' '));
}

function unlessGone(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}
