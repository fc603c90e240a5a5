import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from './options.js';

const LAUNCH = ['run', '--', 'true'];

/** The kinds of YAML that policies are written in. The first file also marks the project's root. */
const POLICIES = {
  'bernstein.yaml': 'admission:\n  # A comment.\n  rules:\n    - id: all\n      effect: allow\n      roles: ["*"]\n',
  '.bernstein/acl.yaml': 'entries:\n  - { principal: role:qa, resource: /fleet/project/project, allow: [read] }\n',
  '.bernstein/credential_policy.yaml': 'enabled: true\nknown_keys: [KEY]\nroles:\n  default: [KEY]\n',
};

/**
 * V8 caches only the functions that have run, so this runs the command in a throwaway project. Each run adds to what
 * the ones before it cached. One that fails leaves the command slower and no less right, and does not fail the build.
 */
export async function saveCodeCaches() {
  const home = mkdtempSync(join(tmpdir(), 'bernstein-build-'));
  const options = {
    cwd: join(home, 'project'),
    env: { HOME: home, XDG_RUNTIME_DIR: home, PATH: `${home}:/usr/bin:/bin` },
    timeout: 60_000,
  };
  try {
    mkdirSync(join(options.cwd, '.bernstein'), { recursive: true });
    for (const [path, text] of Object.entries(POLICIES)) writeFileSync(join(options.cwd, path), text);
    writeFileSync(join(home, 'bwrap'), '#!/bin/sh\n', { mode: 0o755 });
    warmUp(LAUNCH, options);
    warmUp(['run', '--sandbox', 'bwrap', '--', 'true'], options);
    await whileServing(options, () => warmUp(LAUNCH, options));
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

function warmUp(args, options) {
  const script = join(ROOT, 'scripts/build/save-code-cache.cjs');
  const { status, stderr } = spawnSync(process.execPath, ['--', script, ...args], options);
  if (status !== 0) console.warn(`warning: the code cache lacks \`${args.join(' ')}\`:\n${stderr}`);
}

async function whileServing(options, work) {
  const serve = spawn(process.execPath, ['--', join(ROOT, 'bin/bernstein-supervisor.js'), 'serve'], options);
  const exited = once(serve, 'exit');
  const listening = new Promise((resolve) =>
    serve.stderr.on('data', (log) => log.includes('"listening"') && resolve()),
  );
  await Promise.race([listening, exited]);
  work();
  serve.kill();
  await exited;
}
