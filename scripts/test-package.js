// Installs HEAD outside the checkout in each way that a user would, and uses it there: npm run test:package.
import assert from 'node:assert/strict';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { execa } from 'execa';
import { closeProjects, Project, ROOT, until } from './support/project.js';

const NAME = 'bernstein-supervisor';
const KEYS = { GH_TOKEN: 'granted-value', BILLING_KEY: 'unlisted-value', AWS_SECRET_ACCESS_KEY: 'storage-value' };
const POLICY = { admission: { rules: [{ id: 'only-ours', effect: 'allow', roles: ['backend', 'stranger'] }] } };

const base = realpathSync(mkdtempSync(join(tmpdir(), 'bernstein-package-')));
const clone = join(base, 'clone');
const npm = (cwd, ...args) => execa('npm', [...args, '--no-audit', '--no-fund', '--prefer-offline'], { cwd });

try {
  await step('`npm ci` in a fresh clone', async () => {
    await execa('git', ['clone', '--quiet', ROOT, clone]);
    await npm(clone, 'ci');
    await useCommand(join(clone, `bin/${NAME}.js`));
  });
  const tarball = await step('`npm pack`, with nothing of this machine in it', pack);
  await step('installed from the tarball', () => useAsDependency('from-tarball', tarball));
  await step('installed from a git URL', () => useAsDependency('from-git', `git+file://${clone}`));
  await step('installed globally', async () => {
    await npm(base, 'install', '--global', '--prefix', join(base, 'global'), tarball);
    await useCommand(join(base, 'global/bin', NAME));
  });
} finally {
  await closeProjects();
  rmSync(base, { recursive: true, force: true });
}

async function step(title, work) {
  const startedAt = performance.now();
  const result = await work();
  console.log(`ok  ${title} (${Math.round((performance.now() - startedAt) / 1000)} s)`);
  return result;
}

/** The clone's build is removed, so that nothing installed later can work by reaching into it. */
async function pack() {
  await npm(clone, 'pack', '--pack-destination', base);
  for (const folder of ['dist', 'node_modules']) rmSync(join(clone, folder), { recursive: true });
  const tarball = join(
    base,
    readdirSync(base).find((name) => name.endsWith('.tgz')),
  );
  await execa('tar', ['-xzf', tarball], { cwd: base });

  const registry = new URL((await npm(base, 'config', 'get', 'registry')).stdout).host;
  const traces = [base, ROOT, join(homedir(), '.npm'), process.execPath, registry];
  const files = readdirSync(join(base, 'package'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  const found = files.flatMap((file) => {
    const bytes = readFileSync(file);
    return traces.filter((trace) => bytes.includes(trace)).map((trace) => `${relative(base, file)} names ${trace}`);
  });
  assert.deepEqual(found, []);
  return tarball;
}

async function useAsDependency(name, source) {
  const consumer = join(base, name);
  mkdirSync(consumer);
  cpSync(join(ROOT, 'fixtures/consumer'), consumer, { recursive: true });
  writeFileSync(join(consumer, 'package.json'), JSON.stringify({ name, private: true, type: 'module' }));
  const { devDependencies } = JSON.parse(readFileSync(join(clone, 'package.json'), 'utf8'));
  const tools = ['typescript', '@types/node'].map((tool) => `${tool}@${devDependencies[tool]}`);
  await npm(consumer, 'install', source, ...tools);

  await execa(join(consumer, 'node_modules/.bin/tsc'), { cwd: consumer });
  await useCommand(join(consumer, 'node_modules/.bin', NAME), async (run) => {
    const { stdout, exitCode, isRefused } = JSON.parse(await run(process.execPath, join(consumer, 'out/launch.js')));
    assert.deepEqual({ exitCode, isRefused }, { exitCode: 0, isRefused: true });
    assertFiltered(stdout);
  });
}

/** Does the main job, and `more`, first embedded and then through `serve`. */
async function useCommand(command, more) {
  const project = new Project({ files: { 'bernstein.yaml': POLICY }, env: KEYS });
  const options = { ...project.spawnOptions, extendEnv: false, timeout: 60_000 };
  const run = async (program, ...args) => (await execa(program, args, options)).stdout;
  const exitCodeOf = async (...args) => (await execa(command, args, { ...options, reject: false })).exitCode;
  const doMainJob = async () => {
    assertFiltered(await run(command, 'run', '--role', 'backend', '--', 'env'));
    assert.equal(await exitCodeOf('run', '--role', 'backend', '--', 'sh', '-c', 'exit 7'), 7);
    assert.equal(await exitCodeOf('run', '--role', 'qa', '--', 'true'), 77);
    await more?.(run);
  };

  await doMainJob();
  const probe = ['--require', join(ROOT, 'fixtures/consumer/code-cache.cjs'), command];
  assert.equal(await run(process.execPath, ...probe, 'run', '--role', 'backend', '--', 'true'), 'cached');

  project.spawn([command, 'serve'], { stdio: 'ignore' });
  await until(async () => (await exitCodeOf('status')) === 0);
  await doMainJob();
  const session = await run(command, 'run', '--role', 'backend', '--detach', '--', 'echo', 'from the background');
  await run(command, 'wait', session);
  assert.equal(await run(command, 'logs', session), 'from the background');
  assert.ok(
    JSON.parse(await run(command, 'status', '--json')).spawns.admitted >= 3,
    'the launches went through `serve`',
  );
  await run(command, 'audit', 'verify');
  await project.close();
}

function assertFiltered(printedEnvironment) {
  assert.match(printedEnvironment, /^BERNSTEIN_SESSION_ID=backend-/m);
  const received = Object.keys(KEYS).filter((name) => printedEnvironment.includes(KEYS[name]));
  assert.deepEqual(received, ['GH_TOKEN']);
}
