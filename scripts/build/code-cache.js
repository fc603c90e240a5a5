import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from './options.js';

/** V8 caches only the functions that have run. Each of these adds to what the ones before it cached. */
const WARM_UPS = [['run', '--', 'true'], ['run', '--sandbox', 'bwrap', '--', 'true'], ['--help']];

/** A warm-up that fails leaves the command slower and no less right, so it does not fail the installation. */
export function saveCodeCaches() {
  const home = mkdtempSync(join(tmpdir(), 'bernstein-build-'));
  try {
    const project = join(home, 'project');
    mkdirSync(project);
    writeFileSync(join(home, 'bwrap'), '#!/bin/sh\n', { mode: 0o755 });
    // It marks the project's root, which would otherwise be looked for further up.
    writeFileSync(join(project, 'bernstein.yaml'), 'admission: {rules: [{id: all, effect: allow, roles: ["*"]}]}');
    for (const args of WARM_UPS) {
      const { status, stderr } = spawnSync(
        process.execPath,
        ['--', join(ROOT, 'scripts/build/save-code-cache.cjs'), ...args],
        {
          cwd: project,
          env: { HOME: home, PATH: `${home}:/usr/bin:/bin` },
        },
      );
      if (status !== 0) console.warn(`warning: the code cache lacks \`${args.join(' ')}\`:\n${stderr}`);
    }
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
