import { createHash } from 'node:crypto';
import { afterAll, expect, test } from '@jest/globals';
import { AgentTree } from '../support/agent-tree.ts';
import { operatorOf } from '../support/operator.ts';
import { closeWorlds, World } from '../support/world.ts';

afterAll(closeWorlds);

const policy = (role) =>
  `admission: {rules: [{id: a, effect: allow, adapters: [generic]}, {id: d, effect: deny, roles: [${role}]}]}\n`;

test.concurrent('`status` exits with 1 when no supervisor answers', async () => {
  const { code, stdout } = await new World().cli(['status', '--json']);
  expect([code, JSON.parse(stdout).running]).toEqual([1, false]);
});

test.concurrent('`status` and the metrics count what has happened', async () => {
  const world = new World({ 'bernstein.yaml': policy('docs') });
  await world.serve();
  const { call, detach } = await operatorOf(world);
  const tree = new AgentTree(world);
  await detach(tree.argv);
  for (const role of ['docs', 'stranger'])
    await expect(call('launch', { argv: ['true'], env: {}, role })).rejects.toMatchObject({ exitCode: 77 });
  world.write('bernstein.yaml', policy('qa'));
  await call('reload');

  const sha256 = createHash('sha256').update(policy('qa')).digest('hex');
  const text = await world.ok(['status']);
  expect(text).toContain(`${sha256.slice(0, 12)}  ${world.path('bernstein.yaml')}`);
  expect(text).toMatch(/live leases +1\nspawns +1 admitted, 2 refused\n.*reloads +1, and 0 failed/s);

  world.write('bernstein.yaml', 'admission: [');
  await expect(call('reload')).rejects.toMatchObject({ exitCode: 78 });
  const broken = await world.cli(['status']);
  expect([broken.code, broken.stdout]).toEqual([1, expect.stringMatching(/spawns refused .*bernstein\.yaml:1/)]);

  const lines = (await call('metrics')).replaceAll('bernstein_supervisor_', '').split('\n');
  expect(lines).toEqual(
    expect.arrayContaining([
      'spawns_total{outcome="admitted",stage="none"} 1',
      'spawns_total{outcome="refused",stage="admission"} 1',
      'spawns_total{outcome="refused",stage="credentials"} 1',
      'decision_seconds_count 3',
      'live_leases 1',
      'reloads_total{outcome="broken"} 1',
    ]),
  );

  const { hub, token } = await tree.ready();
  const scrape = async (headers) => (await fetch(`${hub}/metrics`, { headers })).status;
  expect([await scrape({}), await scrape({ authorization: `Bearer ${token}` })]).toEqual([401, 403]);
});
