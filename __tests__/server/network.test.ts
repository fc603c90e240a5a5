import { afterEach, expect } from '@jest/globals';
import { testWith } from '../support/needs.ts';
import { makeCertificate } from '../support/network.ts';
import { closeWorlds, World } from '../support/world.ts';

afterEach(closeWorlds);

testWith('openssl')('`status` gives the address of a free port, and an untrusted one gets the right hint', async () => {
  const world = new World();
  world.settings({ listen: { port: 0, tls: makeCertificate(world.base) } });
  await world.serve();
  const { network_url } = await world.json(['status']);
  expect(network_url).toMatch(/^https:\/\/127\.0\.0\.1:[1-9]\d+$/);
  const { stderr } = await world.cli(['ps', '--server', network_url], {
    env: { BERNSTEIN_SUPERVISOR_TOKEN: 'made-up' },
  });
  expect(stderr).toMatch(/self-signed certificate.*\n.*NODE_EXTRA_CA_CERTS/);
});
