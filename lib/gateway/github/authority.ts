import { generateKeyPairSync, hash, type KeyObject, randomBytes, sign } from 'node:crypto';
import { bits, identifier, integer, octets, sequence, set, TRUE, tagged, text, time } from './der.ts';
import { GITHUB_HOSTS, WEB_HOST } from './rules.ts';

/** All in PEM. The agent trusts `ca`. `cert` and `key` answer as GitHub, and stay in memory. */
export type Authority = { ca: string; cert: string; key: string };

type Party = { name: Buffer; id: Buffer; publicKey: Buffer; privateKey: KeyObject };

const DAY_MS = 24 * 60 * 60_000;
const ECDSA_WITH_SHA256 = sequence(identifier('2a8648ce3d040302'));
const COMMON_NAME = identifier('550403');
const SERVER_AUTH = identifier('2b06010505070301');
const EXTENSIONS = {
  subjectKey: '551d0e',
  keyUsage: '551d0f',
  subjectNames: '551d11',
  basicConstraints: '551d13',
  nameConstraints: '551d1e',
  authorityKey: '551d23',
  extendedKeyUsage: '551d25',
};

/** The authority signs one certificate, for GitHub's names, and its own key is then dropped. */
export function createAuthority(now: Date): Authority {
  const [authority, server] = [party('bernstein-supervisor launch'), party('bernstein-supervisor gateway')];
  const everyAddress = [8, 32].map((size) => sequence(tagged(0x87, Buffer.alloc(size))));
  const [permitted, excluded] = [tagged(0xa0, sequence(dnsName(WEB_HOST))), tagged(0xa1, ...everyAddress)];
  const ca = certify(authority, authority, now, [
    extension('basicConstraints', sequence(TRUE, integer(0)), TRUE),
    extension('keyUsage', bits(Buffer.of(0x04), 2), TRUE),
    extension('subjectKey', octets(authority.id)),
    extension('nameConstraints', sequence(permitted, excluded), TRUE),
  ]);
  const cert = certify(server, authority, now, [
    extension('keyUsage', bits(Buffer.of(0x80), 7), TRUE),
    extension('extendedKeyUsage', sequence(SERVER_AUTH)),
    extension('authorityKey', sequence(tagged(0x80, authority.id))),
    extension('subjectNames', sequence(...GITHUB_HOSTS.map(dnsName))),
  ]);
  return { ca, cert, key: server.privateKey.export({ type: 'pkcs8', format: 'pem' }).toString() };
}

function party(title: string): Party {
  const pair = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const publicKey = pair.publicKey.export({ type: 'spki', format: 'der' });
  const id = hash('sha256', publicKey, 'buffer').subarray(0, 20);
  // A sub-agent's bundle may hold its parent's authority too, and some verifiers try only the first of a name.
  const name = sequence(set(sequence(COMMON_NAME, text(`${title} ${id.toString('hex', 0, 8)}`))));
  return { name, id, publicKey, privateKey: pair.privateKey };
}

function certify(subject: Party, issuer: Party, now: Date, extensions: Buffer[]): string {
  const validity = [-1, 365].map((days) => time(new Date(now.getTime() + days * DAY_MS)));
  const content = sequence(
    tagged(0xa0, integer(2)),
    integer(1, ...randomBytes(15)),
    ECDSA_WITH_SHA256,
    issuer.name,
    sequence(...validity),
    subject.name,
    subject.publicKey,
    tagged(0xa3, sequence(...extensions)),
  );
  const certificate = sequence(content, ECDSA_WITH_SHA256, bits(sign('sha256', content, issuer.privateKey)));
  const lines = certificate.toString('base64').replace(/.{1,64}/g, '$&\n');
  return `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`;
}

function extension(name: keyof typeof EXTENSIONS, value: Buffer, ...critical: Buffer[]): Buffer {
  return sequence(identifier(EXTENSIONS[name]), ...critical, octets(value));
}

function dnsName(host: string): Buffer {
  return tagged(0x82, Buffer.from(host));
}
