// Ports, a relay that can fail as a network does, and certificates. All on loopback.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Passes connections on to `port`. `cut` resets them, `freeze` lets them hang, and `mend` lets new ones through. */
export async function relayTo(port) {
  const sockets = new Set();
  let state = 'open';
  const keep = (socket) => {
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
    return socket.unref();
  };
  const server = createServer({ allowHalfOpen: true }, (incoming) => {
    keep(incoming);
    if (state === 'cut') incoming.destroy();
    if (state !== 'open') return;
    const outgoing = keep(connect(port, '127.0.0.1')).on('error', () => incoming.destroy());
    incoming.pipe(outgoing).pipe(incoming);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return {
    port: server.address().port,
    cut() {
      state = 'cut';
      for (const socket of sockets) socket.destroy();
    },
    freeze() {
      state = 'frozen';
      for (const socket of sockets) socket.unpipe();
    },
    mend() {
      state = 'open';
    },
  };
}

/** A self-signed certificate for 127.0.0.1 unless `names` says otherwise, in the shape of `listen.tls`. */
export function makeCertificate(directory, name = 'tls', names = 'IP:127.0.0.1') {
  const [cert, key] = ['crt', 'key'].map((ending) => join(directory, `${name}.${ending}`));
  const kind = ['-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', '2'];
  const subject = ['-subj', `/CN=${name}`, '-addext', `subjectAltName=${names}`];
  execFileSync('openssl', ['req', ...kind, ...subject, '-out', cert, '-keyout', key], { stdio: 'ignore' });
  return { cert, key, ca: cert };
}
