// A real etcd and kube-apiserver on a throwaway directory and loopback ports. There is no node, so no pod ever runs.
import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { get } from 'node:https';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { findProgram } from '../../lib/system/find-program.ts';
import { freePort, makeCertificate } from './network.ts';
import { until, World } from './world.ts';

export const KUBERNETES = ['etcd', 'kube-apiserver', 'kubectl', 'openssl'];

/** These short-lived programs would spend much of their time collecting garbage. */
export const THRIFTY_GO = { GOGC: 'off', GOMEMLIMIT: '512MiB' };

const TOKEN = 'made-up-cluster-token';
const program = (name) => findProgram(name, process.env.PATH);
const flags = (values) => Object.entries(values).map(([name, value]) => `--${name}=${value}`);

/** The processes belong to a world of their own, and end with it. */
export async function startCluster() {
  const world = new World({}, { env: THRIFTY_GO });
  const [client, peer, port] = await Promise.all([freePort(), freePort(), freePort()]);
  const [etcd, etcdPeer] = [client, peer].map((one) => `http://127.0.0.1:${one}`);
  const { cert, key } = makeCertificate(world.base);
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const signingKey = world.write('signing.key', privateKey.export({ type: 'sec1', format: 'pem' }));
  const server = `https://127.0.0.1:${port}`;

  const ask = (path) => askApi(`${server}${path}`, readFileSync(cert));

  const servers = [
    world.spawn([
      program('etcd'),
      ...flags({
        'data-dir': world.path('etcd'),
        'listen-client-urls': etcd,
        'advertise-client-urls': etcd,
        'listen-peer-urls': etcdPeer,
        'initial-advertise-peer-urls': etcdPeer,
        'initial-cluster': `default=${etcdPeer}`,
        'heartbeat-interval': 10,
        'election-timeout': 100,
      }),
    ]),
    world.spawn([
      program('kube-apiserver'),
      ...flags({
        'etcd-servers': etcd,
        'bind-address': '127.0.0.1',
        'advertise-address': '127.0.0.1',
        'endpoint-reconciler-type': 'none',
        'secure-port': port,
        'tls-cert-file': cert,
        'tls-private-key-file': key,
        'token-auth-file': world.write('tokens.csv', `${TOKEN},admin,admin,system:masters\n`),
        'authorization-mode': 'RBAC',
        'service-account-issuer': server,
        'service-account-key-file': signingKey,
        'service-account-signing-key-file': signingKey,
        'service-cluster-ip-range': '10.0.0.0/24',
        'enable-priority-and-fairness': false,
        'watch-cache': false,
      }),
    ]),
  ];
  await until(
    () => {
      const dead = servers.find(({ child }) => child.exitCode !== null);
      if (dead) throw new Error(dead.stderr.slice(-2000));
      return ask('/readyz').catch(() => false);
    },
    'kube-apiserver to be ready',
    55_000,
  );

  const kubeconfigFor = (name, token) =>
    world.write(`${name}.kubeconfig`, {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'test',
      clusters: [{ name: 'test', cluster: { server, 'certificate-authority': cert } }],
      users: [{ name, user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: name } }],
    });
  const admin = kubeconfigFor('admin', TOKEN);
  return {
    /** For a supervisor's PATH. */
    programs: dirname(program('kubectl')),
    kubeconfigFor,
    kubectl: (args, input) => world.spawn([program('kubectl'), `--kubeconfig=${admin}`, ...args], { input }).done,
    /** The items of a collection, at a fraction of the cost of `kubectl get`. */
    list: async (path) => JSON.parse(await ask(path)).items,
    /** Neither has anything worth a slow, orderly end. */
    kill() {
      for (const { child } of servers) child.kill('SIGKILL');
    },
  };
}

async function askApi(url, ca) {
  const options = { ca, agent: false, headers: { authorization: `Bearer ${TOKEN}` } };
  const response = await new Promise((resolve, reject) => get(url, options, resolve).on('error', reject));
  const body = await text(response);
  if (response.statusCode !== 200) throw new Error(`${url} answered ${response.statusCode}: ${body}`);
  return body;
}
