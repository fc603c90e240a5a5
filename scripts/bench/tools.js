import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Project, ROOT } from '../support/project.js';

const PEERS = { 'dotenv-cli': '11.1.0', casbin: '5.51.1', '@anthropic-ai/sandbox-runtime': '0.0.78' };

/** The folder of a peer, which is installed outside the checkout on first use. */
export function peer(name) {
  const prefix = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'bernstein-supervisor/peers');
  const folder = join(prefix, 'node_modules', name);
  if (!existsSync(folder)) {
    mkdirSync(prefix, { recursive: true });
    const packages = Object.entries(PEERS).map(([peerName, version]) => `${peerName}@${version}`);
    execFileSync('npm', ['install', '--prefix', prefix, '--ignore-scripts', '--silent', ...packages], {
      stdio: 'inherit',
    });
  }
  return folder;
}

/** The sample project's three policies, with one more rule so that a plain command is admitted without a container. */
export function sampleProject(options) {
  const sample = (path) => readFileSync(join(ROOT, 'fixtures/projects/payments', path), 'utf8');
  const rules = sample('bernstein.yaml').replace('sandbox: docker\n', '').replace('[none, worktree]', '[worktree]');
  const files = {
    'bernstein.yaml': `${rules}\n    - id: plain-commands\n      effect: allow\n      adapters: [generic]\n`,
    '.bernstein/credential_policy.yaml': sample('.bernstein/credential_policy.yaml'),
    '.bernstein/acl.yaml': sample('.bernstein/acl.yaml').replace('task/t9', 'task/t0'),
    '.env': 'GH_TOKEN=made-up\n',
  };
  return new Project({
    files,
    env: { ANTHROPIC_API_KEY: 'made-up-key', AWS_SECRET_ACCESS_KEY: 'made-up' },
    ...options,
  });
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** The median of each trial's results. The trials take turns, so that a change in the machine's load falls on all alike. */
export async function inTurns(trials, rounds, warmUpRounds = Math.ceil(rounds / 10)) {
  const results = Object.keys(trials).map((name) => [name, []]);
  for (let round = -warmUpRounds; round < rounds; round++) {
    for (const [name, values] of results) {
      const value = await trials[name]();
      if (round >= 0) values.push(value);
    }
  }
  return Object.fromEntries(results.map(([name, values]) => [name, median(values)]));
}

/** A trial that gives the milliseconds from a program's start to its exit. The program must succeed. */
export function timed(project, [program, ...args]) {
  return () => {
    const startedAt = performance.now();
    const { status, stderr } = spawnSync(program, args, {
      ...project.spawnOptions,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    const milliseconds = performance.now() - startedAt;
    if (status !== 0) throw new Error(`${args.join(' ')} exited with ${status}:\n${stderr}`);
    return milliseconds;
  };
}
