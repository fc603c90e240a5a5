// The same agent's day under each backend that enforces egress, with real clients.
import { chmodSync, readFileSync } from 'node:fs';
import { createServer as httpsServer } from 'node:https';
import { createServer } from 'node:net';
import { dirname } from 'node:path';
import { afterAll, afterEach, beforeEach, describe, expect } from '@jest/globals';
import { findProgram } from '../../../lib/system/find-program.ts';
import { AT, INTERNET_NEEDS, Internet, shellIn } from '../../support/internet.ts';
import { testWith } from '../../support/needs.ts';
import { makeCertificate } from '../../support/network.ts';
import { IMAGE, PODMAN_NEEDS, startPodman } from '../../support/podman.ts';
import { git } from '../../support/sandbox.ts';
import { SSHD, sshd, sshFiles } from '../../support/sshd.ts';
import { BIN, closeWorlds, until, World } from '../../support/world.ts';

const CLIENTS = ['curl', 'git', 'npm', 'python3', 'ssh', 'scp', 'ssh-keygen', 'openssl', SSHD];
const EMPTY_REPOSITORY = '001e# service=git-upload-pack\n00000000';

let internet;
let arrived;

beforeEach(async () => {
  arrived = [];
  if (internet) return void Object.assign(internet, { names: {} });
  internet = await Internet.open();
  const { key, cert } = makeCertificate(internet.directory, 'tls', 'DNS:a.test,DNS:b.test');
  const web = ({ url, headers }, response) => {
    arrived.push(headers.host + url.replace(/\?.*/, ''));
    if (url.includes('info/refs')) response.setHeader('content-type', 'application/x-git-upload-pack-advertisement');
    response.end(url.includes('info/refs') ? EMPTY_REPOSITORY : '{}');
  };
  await internet.listen(httpsServer({ key: readFileSync(key), cert: readFileSync(cert) }, web), 443);
  const greet = (socket) => socket.once('data', (text) => socket.end(`${arrived.push(String(text).slice(0, 7))}\n`));
  await internet.listen(createServer(greet), 7000);
  await internet.listen(createServer({ pauseOnConnect: true }, sshd(internet)), 22);
  (await internet.udp('0.0.0.0', 7000)).on('message', () => arrived.push('udp'));
});
afterEach(closeWorlds);
afterAll(() => internet?.close());

function worldWith(backend, allow, more = {}) {
  const files = {
    '.env': 'A=made-up',
    '../home/notes': 'made-up',
    '../elsewhere/notes': 'made-up',
    'ca.pem': readFileSync(`${internet.directory}/tls.crt`),
    ...more,
  };
  const world = internet.world(files, { settings: { sandbox: { backend }, egress: { allow } } });
  for (const name of ['SSL_CERT_FILE', 'CURL_CA_BUNDLE', 'GIT_SSL_CAINFO', 'NODE_EXTRA_CA_CERTS'])
    world.env[name] = world.path('ca.pem');
  world.env.PATH += `:${dirname(findProgram(backend, process.env.PATH))}`;
  return world;
}

describe.each([
  ['bwrap', []],
  ['srt', ['socat', 'rg']],
])('%s', (backend, needs) => {
  const test = testWith(backend, ...needs, ...CLIENTS, ...INTERNET_NEEDS);

  test('real clients reach a listed host, and no other', async () => {
    const world = worldWith(backend, ['a.test', 'a.test:22'], sshFiles(internet));
    chmodSync(world.path('login'), 0o600);
    const clients = (host) =>
      [
        `curl -s https://${host}/curl >&2`,
        `git ls-remote https://${host}/git`,
        `npm ping --registry https://${host}/npm/ --cafile ca.pem --fetch-retries 0 --no-update-notifier`,
        `python3 -c 'import urllib.request as r; r.urlopen("https://${host}/python")'`,
        `node -e 'fetch("https://${host}/fetch")'`,
        `ssh -F ssh_config ${host} 'echo logged in'`,
        `scp -F ssh_config ssh_config ${host}:${world.path(host)}`,
      ].join('; ');
    const paths = (host) => ['curl', 'git/info/refs', 'npm/-/ping', 'python', 'fetch'].map((path) => `${host}/${path}`);
    const agent = await shellIn(world, []);
    expect(await agent.run(clients('a.test'))).toBe('logged in\n');
    expect([arrived, world.exists('a.test')]).toEqual([paths('a.test'), true]);

    const own = `const server = http.createServer((_, answer) => answer.end("own")).listen(3000, "localhost", async () => {
      console.log(await (await fetch("http://localhost:3000")).text()); process.exit() })`;
    expect(await agent.run(`node -e '${own}'`)).toBe('own\n');
    expect(await agent.run("curl -s --noproxy '' 127.0.0.1:3000")).toContain('inside the sandbox is at `localhost`');
    const untrusting = `NODE_EXTRA_CA_CERTS= SSL_CERT_FILE= node -e 'fetch("https://a.test").catch((e) => console.log(e.cause.code))'`;
    expect(await agent.run(untrusting)).toBe('DEPTH_ZERO_SELF_SIGNED_CERT\n');

    [arrived, internet.asked] = [[], []];
    expect(await agent.run(clients('b.test'))).toBe('');
    expect([arrived, internet.asked, world.exists('b.test')]).toEqual([[], [], false]);
    expect((await agent.end()).stderr).toMatch(/run this outside the sandbox: .* egress allow b.test:22/);

    expect((await world.spawn(['sh', '-c', clients('b.test')]).done).stdout).toBe('logged in\n');
    expect([arrived, world.exists('b.test')]).toEqual([paths('b.test'), true]);
  });

  test('each other way out reaches nothing, and works without the sandbox', async () => {
    const world = worldWith(backend, ['a.test', '*.flips.test']);
    const abstract = 'import socket; s = socket.socket(socket.AF_UNIX); name = "\\0of-the-host"';
    const listener = world.spawn(['python3', '-uc', `${abstract}; s.bind(name); s.listen(); print("up"); input()`], {
      input: null,
    });
    await until(() => listener.stdout);
    const agent = await shellIn(world, []);
    // Once as the variables say, once past the proxy, and once through it.
    const everyWay = (words) =>
      ['', "--noproxy '*'", "--noproxy ''"].map((way) => `curl -sk -m 20 ${way} ${words} >&2`).join('; ');
    const ways = {
      'an unlisted name': everyWay('https://b.test'),
      'an address': everyWay(`https://${AT.public}`),
      'another port': everyWay('a.test:7000'),
      "the host's loopback": `${everyWay('127.0.0.1:7000')}; ${everyWay('localhost:7000')}`,
      'a false hello': everyWay('--connect-to b.test:443:a.test:443 https://b.test'),
      'an answer that has changed': everyWay('https://x.flips.test'),
      UDP: `python3 -c 'import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("${AT.public}", 7000))'`,
      'a DNS query': 'getent hosts secret.test >&2',
      'an abstract socket': `python3 -c '${abstract}; s.connect(name); print("connected")'`,
    };
    await agent.run('curl -sk https://x.flips.test');
    expect(arrived).toEqual(['x.flips.test/']);
    internet.names['x.flips.test'] = AT.private;

    const open = async (run) => {
      const found = [];
      for (const [way, line] of Object.entries(ways)) {
        [arrived, internet.asked] = [[], []];
        const printed = await run(line);
        if (printed || arrived.length > 0 || internet.asked.includes('secret.test')) found.push(way);
      }
      return found;
    };
    expect(await open(agent.run)).toEqual([]);
    expect(await open(async (line) => (await world.spawn(['sh', '-c', line]).done).stdout)).toEqual(Object.keys(ways));
  });

  test('the work tree, a private home and the lease work, and secrets and hooks are out of reach', async () => {
    const world = worldWith(backend, []);
    git(world, 'init');
    const agent = await shellIn(world, []);
    const can = [
      'echo x > file && git add file && git -c user.name=a -c user.email=a@a.test commit -m x',
      'echo x > ~/kept && mktemp',
      `node ${BIN} task show $BERNSTEIN_TASK_ID`,
    ];
    const cannot = [
      ...['.env', `${world.home}/notes`, '../elsewhere/notes'].map((path) => `grep made-up ${path}`),
      `test -s ${world.location.stateDir}/operator.token`,
      ...['.git/hooks/pre-commit', '.git/config', '.sdd/x', '/usr/x'].map((path) => `(echo >> ${path})`),
      'mv .git moved',
    ];
    const worked = [];
    for (const line of [...can, ...cannot])
      if ((await agent.run(`{ ${line}; } >&2; echo $?`)) === '0\n') worked.push(line);
    await agent.end();
    expect(worked).toEqual(can);
    expect([world.exists('../home/kept'), git(world, 'status', '--short')]).toEqual([false, '?? .env\n?? ca.pem\n']);
    expect(await world.cli(['run', '--', 'sh', '-c', 'cat ~/kept; exit 7'])).toMatchObject({ code: 7, stdout: 'x\n' });
  });

  test('a sub-agent reaches a listed host and the broker, and has the settings of git', async () => {
    const world = worldWith(backend, [], {
      '.bernstein/acl.yaml': { delegation: { manager: ['qa'] } },
      '../home/.gitconfig': '[user]\nname = Ada\n',
    });
    world.settings({
      ...{ sandbox: { backend }, egress: { allow: ['a.test'] }, broker: true },
      upstreams: { anthropic: 'https://b.test' },
    });
    world.env.ANTHROPIC_API_KEY = 'sk-ant-made-up-0123456789';
    const agent = await shellIn(world, ['--role', 'manager']);
    const ask = 'curl -sSf -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/v1/models';
    world.write('work', `${ask}; node -e 'fetch("https://a.test/fetch")'; git config user.name`);
    expect(await agent.run('sh work 2>&1')).toBe('{}Ada\n');
    expect(await agent.run(`node ${BIN} run --role qa -- sh work 2>&1`)).toBe('{}Ada\n');
    const options = (start) => agent.run(`${start} printenv NODE_OPTIONS JAVA_TOOL_OPTIONS NODE_USE_ENV_PROXY`);
    const withOwn = 'NODE_OPTIONS="$NODE_OPTIONS --title=own" JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS -Down"';
    expect(await options(`${withOwn} node ${BIN} run --role qa --`)).toBe(await options(''));
    expect(arrived).toEqual(['b.test/v1/models', 'a.test/fetch', 'b.test/v1/models', 'a.test/fetch']);
  });

  test('an agent that is interrupted has not succeeded', async () => {
    const run = worldWith(backend, []).start(['run', '--', 'sh', '-c', 'echo up; exec sleep 600']);
    await until(() => run.stdout);
    run.child.kill('SIGTERM');
    const { code, signal } = await run.done;
    expect(['SIGTERM', 143]).toContain(signal ?? code);
  });
});

testWith(...PODMAN_NEEDS, ...INTERNET_NEEDS)('Podman enforces a block, and Docker refuses one', async () => {
  const { podmanEnv } = startPodman();
  const world = new World(
    {},
    { env: podmanEnv, settings: { sandbox: { image: IMAGE }, egress: { allow: ['a.test:7000'] } } },
  );
  // This Podman is root's, so it enters only the namespace's network and mounts.
  const spawnHere = world.spawn.bind(world);
  const enter = ['nsenter', `--target=${internet.holder.pid}`, '--net', 'unshare', '--mount', 'sh', '-ec'];
  const resolver = `mount --bind ${internet.directory}/resolv.conf /etc/resolv.conf; exec "$@"`;
  world.spawn = (argv, options) => spawnHere([...enter, resolver, 'sh', ...argv], options);

  const script = `for host in a.test b.test ${AT.public} 127.0.0.1; do echo $host | nc $host 7000; done; exit 7`;
  const result = await world.cli(['run', '--sandbox', 'podman', '--', 'sh', '-c', script]);
  expect(result).toMatchObject({ code: 7, stderr: expect.stringContaining('the sandbox refused b.test:7000') });
  expect(arrived).toEqual(['a.test\n']);
  const refused = await world.cli(['run', '--sandbox', 'docker', '--', 'true']);
  expect(refused).toMatchObject({ code: 77, stderr: expect.stringContaining('`docker` cannot enforce') });
});
