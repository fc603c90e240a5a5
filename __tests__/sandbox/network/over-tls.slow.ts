// An operator's proxy that speaks TLS, and a supervisor that is not on the loopback. Both are in the test's own namespace.
import { readFileSync } from 'node:fs';
import { createServer as httpsServer } from 'node:https';
import { connect } from 'node:net';
import { createServer as tlsServer } from 'node:tls';
import { afterEach, beforeEach, expect } from '@jest/globals';
import { AT, INTERNET_NEEDS, Internet, shellIn } from '../../support/internet.ts';
import { testWith } from '../../support/needs.ts';
import { makeCertificate } from '../../support/network.ts';
import { BIN, closeWorlds } from '../../support/world.ts';

const test = testWith('bwrap', 'curl', 'openssl', ...INTERNET_NEEDS);

let internet;
let certificate;
let identity;
beforeEach(async () => {
  internet = await Internet.open();
  certificate = makeCertificate(internet.directory, 'tls', `DNS:proxy.test,IP:${AT.private}`);
  identity = { key: readFileSync(certificate.key), cert: readFileSync(certificate.cert) };
});
afterEach(async () => {
  await closeWorlds();
  internet.close();
});

test('an https proxy gets requests, tunnels and its password, but only with a certificate that is good for its name', async () => {
  const seen = [];
  const note = ({ url, headers }) => seen.push(`${url} ${atob(headers['proxy-authorization'].slice(6))}`);
  const proxy = httpsServer(identity, (request, response) => note(request) && response.end('plain '));
  proxy.on('connect', (request, socket) => note(request) && socket.end('HTTP/1.1 200 OK\r\n\r\ntunnel '));
  await internet.listen(proxy, 3129);
  const world = internet.world({}, { settings: { egress: { allow: ['a.test', 'a.test:7000'] } } });
  const script = 'curl -s a.test/x b.test; curl -s --noproxy "*" telnet://a.test:7000; env';
  const through = (host, NODE_EXTRA_CA_CERTS) =>
    world.ok(['run', '--', 'sh', '-c', script], {
      env: { ALL_PROXY: `https://me:made-up@${host}:3129`, NODE_EXTRA_CA_CERTS },
    });

  expect(await through('proxy.test', undefined)).toContain('cannot reach a.test:80: DEPTH_ZERO_SELF_SIGNED_CERT');
  expect(await through('other.test', certificate.ca)).toContain('a.test:80: ERR_TLS_CERT_ALTNAME_INVALID');
  expect(seen).toEqual([]);
  for (const host of ['proxy.test', AT.private]) {
    const printed = await through(host, certificate.ca);
    expect(printed).toMatch(/^plain The sandbox refused b.test:80.*\ntunnel /);
    expect(printed).not.toContain('made-up');
    expect(seen.splice(0)).toEqual(['http://a.test/x me:made-up', 'a.test:7000 me:made-up']);
  }
});

test('a sandboxed agent reaches its supervisor at another address, and no other port there', async () => {
  const acl = {
    entries: [{ principal: 'user:ci', resource: '/fleet/project/pay', allow: ['create'] }],
    roles: { ci: ['user:ci'] },
    delegation: { ci: ['qa'] },
  };
  const world = internet.world({ 'ca.pem': identity.cert }, { settings: { acl } });
  await world.serve();
  // The network listener starts no sandbox, so this is the control socket behind a relay.
  const { socket } = await world.json(['status']);
  const relay = (client) => client.pipe(connect(socket).on('error', () => client.destroy())).pipe(client);
  for (const port of [8443, 8444]) await internet.listen(tlsServer(identity, relay), port, AT.private);
  Object.assign(world.env, {
    BERNSTEIN_SUPERVISOR_TOKEN: /bs_user_\S+/.exec(await world.ok(['token', 'create', 'user:ci']))[0],
    BERNSTEIN_SUPERVISOR_URL: `https://${AT.private}:8443`,
    NODE_EXTRA_CA_CERTS: world.path('ca.pem'),
  });
  const agent = await shellIn(world, ['--role', 'qa', '--sandbox', 'bwrap']);
  expect(await agent.run('echo $BERNSTEIN_HUB_URL')).toBe(`https://${AT.private}:8443\n`);
  expect(await agent.run(`node ${BIN} task show $BERNSTEIN_TASK_ID 2>&1`)).toContain(agent.session);
  const status = (port) => agent.run(`curl -sko /dev/null -w %{http_connect} https://${AT.private}:${port}`);
  expect([await status(8443), await status(8444)]).toEqual(['200', '403']);
});
