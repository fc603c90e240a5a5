import { spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer as httpServer } from 'node:http';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeEach, expect } from '@jest/globals';
import { build } from 'esbuild';
import { MAX_CONNECTIONS } from '../../../lib/sandbox/network/gate.ts';
import { Namespace } from '../../../lib/sandbox/network/namespace.ts';
import { PROXY_PORT } from '../../../lib/sandbox/network/settings.ts';
import { bindSocket } from '../../../lib/sandbox/network/socket-calls.ts';
import { AT, connectIn, INTERNET_NEEDS, Internet } from '../../support/internet.ts';
import { testWith } from '../../support/needs.ts';
import { hello, serverName } from '../../support/tls-hello.ts';
import { ROOT, until } from '../../support/world.ts';

const test = testWith('bwrap', ...INTERNET_NEEDS);
const ESTABLISHED = 'HTTP/1.1 200 Connection established\r\n\r\n';
const DENIED = '\x15\x03\x03\x00\x02\x02\x31';
const enforce = (allow, deny = []) => ({ mode: 'enforce', allow, deny });
const helloFor = (name) => hello([serverName(name)]).toString('latin1');

let internet;
let runner;
let inside;
/** What the servers outside have received. */
let arrived;

beforeEach(async () => {
  arrived = [];
  if (internet) return void Object.assign(internet, { asked: [], names: {} });
  internet = await Internet.open();
  const echo = (socket) => socket.on('data', (chunk) => arrived.push(`${socket.localAddress} ${chunk}`)).pipe(socket);
  for (const port of [443, 5432, 7000]) await internet.listen(createServer({ allowHalfOpen: true }, echo), port);
  await internet.listen(
    createServer((socket) => socket.end('SSH-2.0-real\r\n')),
    22,
  );
  const web = httpServer(async (request, response) => {
    arrived.push({ url: request.url, ...request.headers, body: (await request.toArray()).join('') });
    response.end('served');
  });
  web.on('upgrade', ({ url }, socket) => {
    socket.write(
      url === '/ws'
        ? 'HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n'
        : 'HTTP/1.1 404 No\r\nContent-Length: 0\r\n\r\n',
    );
    echo(socket.on('end', () => socket.end()));
  });
  await internet.listen(web, 80);

  const outfile = join(internet.directory, 'runner.cjs');
  const define = { 'import.meta.dirname': JSON.stringify(join(ROOT, 'lib/system')) };
  await build({
    entryPoints: [join(ROOT, '__tests__/sandbox/network/runner.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    packages: 'external',
    define,
  });
  const [program, ...args] = [...internet.prefix(), process.execPath, outfile];
  const env = { PATH: process.env.PATH, NODE_PATH: join(ROOT, 'node_modules') };
  runner = spawn(program, args, { env, stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
});

afterAll(() => {
  inside?.close();
  runner?.disconnect();
  internet?.close();
});

async function call(...message) {
  runner.send(message);
  const [{ value, error }] = await once(runner, 'message');
  if (error) throw new Error(error);
  return value;
}

async function start(rules, options = {}) {
  const { pid, warnings } = await call('start', { rules: [rules].flat(), ...options });
  inside?.close();
  inside = new Namespace(pid, 'nsenter');
  return warnings;
}

async function lookUp(name) {
  const socket = createSocket('udp4').bind({ fd: await inside.take('udp') });
  const labels = name.split('.').flatMap((label) => [label.length, ...Buffer.from(label)]);
  socket.send(Buffer.from([0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, ...labels, 0, 0, 1, 0, 1]), 53, '127.0.0.1');
  const [answer] = await once(socket, 'message');
  socket.close();
  return answer.subarray(-4).join('.');
}

const direct = async (host, port) => connectIn(inside, /^[\d.]+$/.test(host) ? host : await lookUp(host), port);
/** The same connection with no sandbox. */
const outside = (address, port) => connectIn(internet.namespace, address, port);
const say = async (opening, text) => (await opening).end(text, 'latin1').ended;
const viaProxy = (to, text = '') => say(direct('127.0.0.1', PROXY_PORT), `CONNECT ${to} HTTP/1.1\r\n\r\n${text}`);
const get = (target, more = '') =>
  `GET ${target} HTTP/1.1\r\n${more.includes('Host') ? '' : 'Host: ignored.test\r\n'}${more}Connection: close\r\n\r\n`;
const ask = async (opening, text) => {
  const socket = await opening;
  socket.write(text);
  return socket.ended;
};
const plain = (text) => ask(direct('127.0.0.1', PROXY_PORT), text);
const rows = async () => (await call('rows')).map((row) => Object.values(row).join(' '));

test('a listed host is reached by proxy and without, and nothing else is even looked up', async () => {
  await start(enforce(['a.test', '**.b.test', 'git.test:22'], ['no.b.test']));
  expect(await viaProxy('A.test.:443', helloFor('a.TEST'))).toBe(ESTABLISHED + helloFor('a.TEST'));
  expect(await say(direct('x.b.test', 443), helloFor('x.b.test'))).toBe(helloFor('x.b.test'));
  expect(await (await direct('git.test', 22)).ended).toBe('SSH-2.0-real\r\n');
  [arrived, internet.asked] = [[], []];

  expect(await viaProxy('c.test:443')).toMatch(
    /^HTTP\/1.1 403 The sandbox refused c.test:443.*egress allow c.test\r\n/,
  );
  expect(await viaProxy('a.test:5432')).toMatch(/403 .*egress allow a.test:5432\r\n/);
  expect(await viaProxy('no.b.test:443')).toMatch(/403 .*`egress.deny` rule covers it/);
  expect(await viaProxy(`${AT.public}:443`)).toMatch(/^HTTP\/1.1 403/);
  expect(await say(direct('c.test', 443), helloFor('c.test'))).toBe(DENIED);
  expect(await (await direct('a.test', 22)).ended).toContain('egress allow a.test:22');
  for (const [host, port] of [
    ['a.test', 5432],
    [AT.public, 443],
    ['127.0.0.1', 7000],
  ])
    expect(await say(direct(host, port), 'x')).toBe('');
  expect([arrived, internet.asked]).toEqual([[], []]);
  expect(await rows()).toEqual([
    ...['a.test 443 1 0', 'x.b.test 443 1 0', 'git.test 22 1 0', 'c.test 443 0 2 unlisted', 'a.test 5432 0 1 unlisted'],
    ...['no.b.test 443 0 1 denied', `${AT.public} 443 0 1 unlisted`, 'a.test 22 0 1 unlisted'],
  ]);
  for (const [address, port] of [
    [AT.public, 5432],
    [AT.public, 443],
    ['127.0.0.1', 7000],
  ])
    expect(await say(outside(address, port), 'x')).toBe('x');
});

test('no byte passes behind a false hello, on any port', async () => {
  await start(enforce(['a.test', 'a.test:5432']));
  const untrue = [
    helloFor('b.test'),
    hello([]).toString('latin1'),
    `\x15\x03\x01\x00\x02\x01\x00${helloFor('b.test')}`,
  ];
  for (const port of [443, 5432])
    for (const text of untrue) {
      expect(await viaProxy(`a.test:${port}`, text)).toBe(ESTABLISHED + DENIED);
      expect(await say(direct('a.test', port), text)).toBe(DENIED);
    }
  expect(await say(direct('a.test', 443), get('/'))).toBe(DENIED);
  await say(direct('a.test', 443), helloFor('b.test').slice(0, -1));
  expect(arrived).toEqual([]);
  expect(await rows()).toContain('b.test 443 0 2 hello');
  expect(await say(direct('a.test', 5432), '\x16 not TLS')).toBe('\x16 not TLS');
  expect(await say(direct('a.test', 443), 'SSH-2.0-x')).toBe('SSH-2.0-x');
  for (const port of [443, 5432])
    for (const text of untrue) expect(await say(outside(AT.public, port), text)).toBe(text);

  const slow = (await direct('a.test', 443)).setNoDelay();
  for (const byte of helloFor('a.test'))
    await new Promise((sent) => slow.write(byte, 'latin1', () => setImmediate(sent)));
  expect(await slow.end().ended).toBe(helloFor('a.test'));
});

test('only an exact name leads to a private address or this machine, and the checked address is the one dialled', async () => {
  const answers = [AT.other, AT.private];
  internet.names = {
    'p.x.test': AT.private,
    'l.x.test': '127.0.0.1',
    'o.x.test': AT.own,
    'db.test': AT.private,
    'flips.x.test': () => answers.shift(),
  };
  await start(enforce(['**:5432', 'db.test:5432', '10.9.0.2:5432', 'localhost:7000']));
  for (const host of ['p.x.test', 'l.x.test', 'o.x.test', 'localhost', '0x7f.1', AT.private])
    expect(await viaProxy(`${host}:5432`, 'x')).toMatch(/^HTTP\/1.1 403 .*private address/);
  expect(await viaProxy('flips.x.test:5432', 'first')).toBe(`${ESTABLISHED}first`);
  expect(await viaProxy('flips.x.test:5432', 'second')).toMatch(/^HTTP\/1.1 403/);
  for (const [host, port] of [
    ['db.test', 5432],
    ['10.9.0.2', 5432],
    ['127.0.0.1', 7000],
  ])
    await say(direct(host, port), 'x');
  expect(arrived).toEqual([`${AT.other} first`, `${AT.private} x`, '10.9.0.2 x', '127.0.0.1 x']);
});

test('plain HTTP is judged request by request, and the server sees the host that was judged', async () => {
  await start(enforce(['a.test', 'a.test:9']));
  const two = `GET /1 HTTP/1.1\r\nHost: a.test\r\n\r\n${get('/2', 'Host: b.test\r\n')}`;
  expect(await ask(direct('a.test', 80), two)).toMatch(/served.*403 The sandbox refused b.test:80/s);
  expect(await plain(`CONNECT a.test:80 HTTP/1.1\r\n\r\n${two}`)).toMatch(/served.*403 The sandbox refused b.test:80/s);
  expect(await plain(get('http://a.test?q', 'Proxy-Authorization: mine\r\n'))).toMatch(/200 OK.*served/s);
  const offer =
    'POST http://a.test/h2 HTTP/1.1\r\nHost: a.test\r\nConnection: Upgrade, close\r\nUpgrade: h2c\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n';
  expect(await plain(offer)).toContain('served');
  expect(arrived.map(({ url, host, body }) => `${host}${url} ${body}`)).toEqual([
    'a.test/1 ',
    'a.test/1 ',
    'a.test/?q ',
    'a.test/h2 hi',
  ]);
  expect(JSON.stringify(arrived)).not.toContain('mine');

  const upgrade = (path) =>
    `GET http://a.test${path} HTTP/1.1\r\nHost: a.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nframe`;
  arrived = [];
  expect(await plain(upgrade('/none'))).toMatch(/^HTTP\/1.1 404/);
  expect(arrived).toEqual([]);
  expect(await say(direct('127.0.0.1', PROXY_PORT), upgrade('/ws'))).toMatch(/^HTTP\/1.1 101.*frame$/s);

  expect(await plain(get('http://a.test:9/'))).toMatch(
    /^HTTP\/1.1 502 The sandbox cannot reach a.test:9: ECONNREFUSED/,
  );
  for (const bad of [
    get('https://a.test/'),
    get('http://a.test@b.test/'),
    'CONNECT a.test HTTP/1.1\r\n\r\n',
    '\x05\x01\x00',
  ])
    expect(await plain(bad)).toMatch(/^HTTP\/1.1 400/);
  expect(await plain(get('http://a.test/', `Big: ${'x'.repeat(66_000)}\r\n`))).toMatch(/^HTTP\/1.1 431/);
});

test('a connection changes hands once, and not under an answer that is on its way', async () => {
  await start(enforce(['a.test']));
  const connect = 'CONNECT a.test:80 HTTP/1.1\r\n\r\n';
  expect(await plain(connect + connect)).toMatch(/established\r\n\r\nHTTP\/1.1 400 .*inside another/);
  expect(await plain(`GET http://a.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n${connect}`)).toBe('');
  expect(await plain(get('http://a.test/'))).toContain('served');
});

test('new rules cut what they refuse, keep the rest, and open and free ports; the end cuts everything', async () => {
  const parent = enforce(['a.test:5432', 'b.test:5432', 'c.test:7000']);
  await start([parent, enforce(['a.test:5432', 'b.test:5432', 'd.test:5432'])]);
  expect(await viaProxy('d.test:5432')).toMatch(/^HTTP\/1.1 403/);
  const [silent, cut, kept] = [
    await direct('a.test', 5432),
    await direct('a.test', 5432),
    await direct('b.test', 5432),
  ];
  for (const socket of [cut, kept]) await Promise.all([socket.write('1'), once(socket, 'data')]);

  await call('setRules', [enforce(['b.test:5432', 'c.test:7001'])]);
  await Promise.all([silent.ended, cut.ended, kept.write('2'), until(() => kept.heard === '12')]);
  await internet.listen(
    createServer((socket) => socket.end('new')),
    7001,
  );
  expect(await (await direct('c.test', 7001)).ended).toBe('new');
  const own = createServer();
  const fd = await inside.take('tcp');
  bindSocket(fd, '127.0.0.1', 7000);
  await once(own.listen({ fd }), 'listening');
  expect(await call('setRules', [parent])).toEqual([expect.stringMatching(/port 7000 in the sandbox.*EADDRINUSE/)]);
  own.close();

  await call('stop');
  await kept.ended;
});

test('warn mode lets public hosts through and marks them, but not denied or private ones', async () => {
  internet.names = { 'p.test': AT.private };
  await start({ mode: 'warn', allow: ['a.test:5432'], deny: ['no.test'] });
  for (const host of ['a.test', 'b.test', 'p.test', 'no.test']) await viaProxy(`${host}:5432`, host);
  expect(arrived).toEqual([`${AT.public} a.test`, `${AT.public} b.test`]);
  expect(await rows()).toEqual([
    'a.test 5432 1 0',
    'b.test 5432 1 0 unlisted',
    'p.test 5432 0 1 private',
    'no.test 5432 0 1 denied',
  ]);
});

test("the lease's ports lead out under any rules, and a published port leads in", async () => {
  const warnings = await start(enforce([], ['**']), { leasePorts: [7000], ports: [3000, 5432] });
  expect(warnings).toEqual([expect.stringMatching(/^port 5432 .*EADDRINUSE/)]);
  expect(await say(direct('127.0.0.1', 7000), 'lease')).toBe('lease');
  expect(await say(direct('a.test', 7000), 'other')).toBe('');
  expect(await say(outside('127.0.0.1', 3000), 'early')).toBe('');

  const fd = await inside.take('tcp');
  bindSocket(fd, '127.0.0.1', 3000);
  const server = createServer((socket) => socket.pipe(socket)).listen({ fd });
  const visits = Array.from({ length: 40 }, (_, index) => `visit ${index}`);
  expect(await Promise.all(visits.map((text) => say(outside('127.0.0.1', 3000), text)))).toEqual(visits);
  expect(await say(outside(AT.own, 3000), 'from afar')).toBe('');
  server.close();
});

test("the operator's proxy is used with its password, but not for NO_PROXY", async () => {
  const seen = [];
  const note = ({ url, headers }) => seen.push(`${url} ${atob(headers['proxy-authorization'].slice(6))}`);
  const upstream = httpServer((request, response) => {
    note(request);
    if (request.url.endsWith('/squid'))
      return void response
        .writeHead(503, { 'x-squid-error': 'ERR_DNS_FAIL 0' })
        .end(request.headers['proxy-authorization']);
    response
      .writeHead(request.url.endsWith('/407') ? 407 : 200)
      .end(`proxied ${request.url.endsWith('/407') ? request.headers['proxy-authorization'] : ''}`);
  });
  upstream.on('connect', (request, socket) => {
    note(request);
    socket.end(request.url.startsWith('no.') ? 'HTTP/1.1 403 No\r\n\r\n' : 'HTTP/1.1 200 OK\r\n\r\nbanner');
  });
  await internet.listen(upstream, 3128);
  internet.names = { 'p.test': AT.private };
  const hostEnv = { HTTP_PROXY: `me:made%40up@${AT.private}:3128`, NO_PROXY: '.near.test' };
  await start(enforce(['**', '**:22']), { hostEnv });

  expect(await (await direct('a.test', 22)).ended).toBe('banner');
  expect(await (await direct('a.near.test', 22)).ended).toBe('SSH-2.0-real\r\n');
  expect(await plain(get('http://a.test/x'))).toContain('proxied');
  expect(await plain(get('http://a.test/407'))).toMatch(/^HTTP\/1.1 502 .*answered 407\n$/s);
  expect(await viaProxy('no.test:22')).toMatch(/^HTTP\/1.1 502 .*the upstream proxy answered 403/);
  expect(await viaProxy('p.test:22')).toMatch(/^HTTP\/1.1 403/);
  expect(seen).toEqual(
    ['a.test:22', 'http://a.test/x', 'http://a.test/407', 'no.test:22'].map((url) => `${url} me:made@up`),
  );
  expect(await plain(get('http://a.test/squid'))).toMatch(/^HTTP\/1.1 502 .*answered 503\n$/s);
  expect(await plain(get('http://a.test/x').replace('GET', 'TRACE'))).toMatch(/^HTTP\/1.1 400 .*no TRACE/);
});

test("a proxy on the host's loopback serves only those who know its password", async () => {
  await start(enforce(['a.test:5432']));
  const port = await call('listen', 'made-up');
  const as = (login) =>
    say(
      outside('127.0.0.1', port),
      `CONNECT a.test:5432 HTTP/1.1\r\nProxy-Authorization: Basic ${btoa(login)}\r\n\r\nx`,
    );
  for (const login of ['', 'agent:wrong']) expect(await as(login)).toMatch(/^HTTP\/1.1 407/);
  expect(await ask(outside('127.0.0.1', port), get('http://a.test:5432/'))).toMatch(/^HTTP\/1.1 407/);
  expect(await as('agent:made-up')).toBe(`${ESTABLISHED}x`);
});

test('an intercepted host is handed over after the same checks, and has no plain way round', async () => {
  await start(enforce(['gateway.test']));
  expect(await viaProxy('gateway.test:443', helloFor('b.test'))).toBe(ESTABLISHED + DENIED);
  expect(await viaProxy('gateway.test:443', 'SSH-2.0-x')).toBe(ESTABLISHED + DENIED);
  expect(await plain(get('http://gateway.test:443/'))).toMatch(/^HTTP\/1.1 403/);
  expect(arrived).toEqual([]);
  const open = await direct('gateway.test', 443);
  open.write(helloFor('gateway.test'), 'latin1');
  await until(() => open.heard === `intercepted ${helloFor('gateway.test')}`);
  await call('setRules', [enforce([])]);
  await open.ended;
  expect(await viaProxy('gateway.test:443')).toMatch(/^HTTP\/1.1 403/);
});

test('connections past the limit are dropped, and those that end leave nothing open', async () => {
  await start(enforce(['a.test', 'a.test:22']));
  const before = await call('descriptors');
  const flood = `const held = []; let dropped = 0;
    const next = () => held.push(net.connect(${PROXY_PORT}, '127.0.0.1', () => held.length < ${MAX_CONNECTIONS + 5} && next())
      .resume().on('close', () => ++dropped === 5 && process.exit(0)));
    next();`;
  const { pid } = await call('start', { rules: [enforce(['a.test', 'a.test:22'])] });
  const enter = [`--target=${pid}`, '--net', `--user=/proc/${internet.holder.pid}/ns/user`, '--preserve-credentials'];
  expect(await once(spawn('nsenter', [...enter, process.execPath, '-e', flood], { stdio: 'inherit' }), 'exit')).toEqual(
    [0, null],
  );

  inside.close();
  inside = new Namespace(pid, 'nsenter');
  await until(async () => (await call('descriptors')) <= before);
  await (await direct('a.test', 22)).ended;
  await say(direct('a.test', 443), '');
  await say(direct('a.test', 443), helloFor('b.test'));
  await say(direct('b.test', 443), helloFor('b.test'));
  await say(direct('127.0.0.1', PROXY_PORT), get('http://a.test/'));
  await viaProxy('a.test:22');
  await until(async () => (await call('descriptors')) <= before);
});

test('a set-up that cannot be done is an error', async () => {
  const options = { rules: [enforce([])] };
  await expect(call('start', options, '/bin/false')).rejects.toThrow(
    "cannot set up the sandbox's network: nsenter ended with code 1",
  );
  await expect(call('start', options, '/nowhere')).rejects.toThrow('ENOENT');
  await expect(call('start', options, 'nsenter', [])).rejects.toThrow("it shares the host's network");
});
