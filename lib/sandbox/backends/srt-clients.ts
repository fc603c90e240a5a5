// srt has no way out but the proxy. ssh reads no proxy variable, nor does the `fetch` of Node before 22.21, so they are led there.
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Variables, variablesOf } from '../../common/environment.ts';
import { shellQuote } from '../../common/text.ts';
import { findProgram } from '../../system/find-program.ts';

const OPEN = `module.exports = (host, to) => new Promise((resolve, reject) => {
  const { hostname, port, username, password } = new URL(process.env.HTTPS_PROXY);
  const path = (host.includes(':') ? '[' + host + ']' : host) + ':' + to;
  const headers = { 'proxy-authorization': 'Basic ' + btoa(username + ':' + password) };
  require('node:http').request({ hostname, port, method: 'CONNECT', path, headers, agent: false })
    .on('error', reject)
    .on('connect', ({ statusCode, statusMessage }, socket, head) => {
      if (statusCode !== 200) return socket.destroy(), reject(new Error(statusMessage));
      socket.unshift(head);
      resolve(socket);
    })
    .end();
});
`;

/** ssh's ProxyCommand. macOS has no program for that which can give a password. */
const TUNNEL = `const fail = ({ message }) => process.stderr.write(message + '\\n', () => process.exit(1));
require('./open.cjs')(...process.argv.slice(2)).then((socket) => {
  process.stdin.pipe(socket).on('error', fail).pipe(process.stdout);
  socket.on('end', () => process.stdout.write('', () => process.exit()));
}, fail);
`;

/** Every Node process loads this. It does nothing until the first `fetch`, and leaves a program's own proxy agent alone. */
const FETCH = `const original = globalThis.fetch;
const slot = Symbol.for('undici.globalDispatcher.1');
let isLed = process.allowedNodeEnvironmentFlags.has('--use-env-proxy');
async function open({ hostname, protocol, port }) {
  const [host, to] = [hostname.replace(/[[\\]]/g, ''), port || (protocol === 'https:' ? 443 : 80)];
  const [net, { once }] = [require('node:net'), require('node:events')];
  const socket = host === 'localhost' ? net.connect(to, host) : await require('./open.cjs')(host, to);
  if (socket.connecting) await once(socket, 'connect');
  if (protocol !== 'https:') return socket;
  const secure = require('node:tls').connect({ socket, host, servername: net.isIP(host) ? '' : host });
  return once(secure, 'secureConnect').then(() => secure);
}
if (original && !isLed) globalThis.fetch = function fetch(...args) {
  // Node makes its dispatcher when it loads this class.
  const Agent = !isLed && new Headers() && globalThis[slot]?.constructor;
  const connect = (to, done) => void open(to).then((socket) => done(null, socket), done);
  if (Agent?.name === 'Agent') globalThis[slot] = new Agent({ connect });
  isLed = true;
  return original(...args);
};
`;

/** `directory` comes first on the agent's PATH. */
export function leadingVariables(directory: string, path: readonly string[], { NODE_OPTIONS }: Variables): Variables {
  const preload = `--require "${join(directory, 'fetch.cjs').replace(/["\\]/g, '\\$&')}"`;
  return {
    PATH: [directory, ...path].join(delimiter),
    NODE_OPTIONS: NODE_OPTIONS ? `${preload} ${NODE_OPTIONS}` : preload,
    NODE_USE_ENV_PROXY: '1',
  };
}

/** The first option of each list, which is ours for Node and srt's for Java. The rest is the agent's own. */
export function leadingVariablesIn({
  NODE_OPTIONS = '',
  JAVA_TOOL_OPTIONS = '',
  NODE_USE_ENV_PROXY,
}: Variables): Variables {
  return variablesOf({
    NODE_OPTIONS: /^--require "(\\.|[^"\\])*\/fetch\.cjs"/.exec(NODE_OPTIONS)?.[0],
    JAVA_TOOL_OPTIONS: /^("-javaagent:[^"]+"|-javaagent:\S+)/.exec(JAVA_TOOL_OPTIONS)?.[0],
    NODE_USE_ENV_PROXY,
  });
}

export function writeClients(directory: string, { PATH }: Variables): void {
  mkdirSync(directory);
  for (const [name, text] of Object.entries({ open: OPEN, tunnel: TUNNEL, fetch: FETCH }))
    writeFileSync(join(directory, `${name}.cjs`), text);
  const tunnel = [process.execPath, '--no-warnings', join(directory, 'tunnel.cjs')];
  const command = tunnel.map(shellQuote).join(' ').replaceAll('%', '%%');
  for (const name of ['ssh', 'scp', 'sftp']) {
    const program = findProgram(name, PATH);
    if (program === undefined) continue;
    const words = [program, '-o', `ProxyCommand=${command} '%h' %p`].map(shellQuote);
    writeFileSync(join(directory, name), `#!/bin/sh\nexec ${words.join(' ')} "$@"\n`, { mode: 0o755 });
  }
}
