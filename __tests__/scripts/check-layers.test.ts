import { join } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { closeWorlds, ROOT, World } from '../support/world.ts';

afterEach(closeWorlds);

test('the layer check names each kind of fault, and passes a downward import', async () => {
  const world = new World({
    'cli/fine.ts': "import '../store/up.ts';",
    'store/up.ts': "await import('../cli/fine.ts');",
    'acl/reads.ts': "import 'node:fs';",
    'acl/clock.ts': 'Date.now();',
    'server/spawns.ts': "import 'execa';",
  });
  const { code, stderr } = await world.spawn([process.execPath, join(ROOT, 'scripts/check-layers.js'), world.project])
    .done;
  expect([code, stderr.trimEnd().split('\n').sort()]).toEqual([
    1,
    [
      'lib/acl/clock.ts: a pure layer uses Date.now',
      'lib/acl/reads.ts: a pure layer imports node:fs',
      'lib/server/spawns.ts: imports execa',
      'lib/store/up.ts: imports upward from cli',
    ],
  ]);
});
