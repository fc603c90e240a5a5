import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { readSettings } from '../../lib/policy/settings-file.ts';
import { parseSettings } from '../support/policy-text.ts';
import { closeWorlds, ROOT, World } from '../support/world.ts';
import { faultOf } from './faults.ts';

afterAll(closeWorlds);

const read = (text) => parseSettings(text, '/etc/bs/f', { HOME: '/home/op' });

test('every key is read, and paths are made absolute', () => {
  const settings = read(`
project: pay
machine: m1
require_server: yes
credential_scoping: false
broker: On
on_policy_change: stop
store: postgres://db/fleet
socket: run/s.sock
socket_group: agents
listen: {host: 0.0.0.0, port: 8443, url: "https://m1:8443/", tls: {cert: c.pem, key: ~/k.pem, ca: /ca.pem}}
limits: {agents: 9, per_role: {qa: 0}, depth: 1, fan_out: 2, requests_per_second: 3, log_bytes: 4}
stop_grace: 0s
lease_ttl: 1.5m
retention: 90d
secrets:
  A: {env: OTHER}
  B: {file: ../b}
  C: {credential: c}
  D: {command: [./get, ./argument], timeout: 1s, cache: 0s}
  E: {command: [op, read]}
upstreams: {openai: "https://gw.example/openai"}
sandbox: {writable: ["~"], readable: [r], hidden: [~x], image: i, network: host, required_for_detach: true}
kubernetes: {image: k, namespace: n, resources: {limits: {cpu: 2}}, kubeconfig: kube, context: c, start_timeout: 1m}
admission: {mode: warn}
trusted_projects: [pay]
acl: {entries: [{principal: "user:operator", resource: /fleet/, deny: [grant]}]}
`);
  expect(settings).toEqual({
    project: 'pay',
    machine: 'm1',
    trusted: ['/etc/bs/pay'],
    requireServer: true,
    credentialScoping: false,
    home: '/home/op',
    prices: new Map(),
    profile: {
      source: expect.any(String),
      directory: '/etc/bs',
      block: { broker: expect.anything(), sandbox: expect.objectContaining({ writable: ['~'], hidden: ['~x'] }) },
    },
    onPolicyChange: 'stop',
    store: 'postgres://db/fleet',
    socket: '/etc/bs/run/s.sock',
    socketGroup: 'agents',
    listen: {
      host: '0.0.0.0',
      port: 8443,
      url: 'https://m1:8443',
      tls: { cert: '/etc/bs/c.pem', key: '/home/op/k.pem', ca: '/ca.pem' },
    },
    limits: { agents: 9, perRole: new Map([['qa', 0]]), depth: 1, fanOut: 2, requestsPerSecond: 3, logBytes: 4 },
    stopGraceMs: 0,
    leaseTtlMs: 90_000,
    retentionMs: 90 * 86_400_000,
    secrets: new Map([
      ['A', { kind: 'env', variable: 'OTHER' }],
      ['B', { kind: 'file', path: '/etc/b' }],
      ['C', { kind: 'credential', name: 'c' }],
      ['D', { kind: 'command', argv: ['/etc/bs/get', './argument'], timeoutMs: 1000, cacheMs: 0 }],
      ['E', { kind: 'command', argv: ['op', 'read'], timeoutMs: 10_000, cacheMs: 300_000 }],
    ]),
    upstreams: { openai: 'https://gw.example/openai' },
    sandbox: {
      image: 'i',
      network: 'host',
      requiredForDetach: true,
    },
    kubernetes: {
      image: 'k',
      namespace: 'n',
      resources: { limits: { cpu: '2' } },
      kubeconfig: '/etc/bs/kube',
      context: 'c',
      startTimeoutMs: 60_000,
    },
    admission: { mode: 'warn', rules: [] },
    acl: {
      origin: 'settings',
      roles: new Map(),
      entries: [{ principal: 'user:operator', resource: '/fleet', allow: [], deny: ['grant'] }],
      delegation: new Map(),
    },
  });
});

test('the defaults are those that the schema shows in an editor', () => {
  const spelledOut = ({ properties }) =>
    Object.fromEntries(
      Object.entries(properties).flatMap(([key, schema]) => {
        if ('default' in schema) return [[key, schema.default]];
        return schema.properties ? [[key, { ...spelledOut(schema), ...required[key] }]] : [];
      }),
    );
  const required = { listen: { port: 1, tls: undefined }, kubernetes: { image: 'k' } };
  const schema = JSON.parse(readFileSync(join(ROOT, 'config/schemas/settings.schema.json'), 'utf8'));
  expect(spelledOut(schema)).toMatchObject({ stop_grace: '5s', limits: { depth: 3 } });
  expect(read(JSON.stringify(required))).toEqual({
    ...read(JSON.stringify(spelledOut(schema))),
    profile: expect.anything(),
  });
});

test.each([
  ['requre_server: true', /f:1:1: unknown key `requre_server`.*`require_server`/],
  ['admission:', /`admission` must be a mapping/],
  ['listen: {host: 0.0.0.0, port: 1}', /f:1:10: `listen` needs `tls`/],
  ['listen: {host: 127.0.0.1.example.com, port: 1}', /needs `tls`/],
  ['listen: {host: 127.0.0.1000, port: 1}', /needs `tls`/],
  ['listen: {port: 70000}', /`listen.port` is not valid/],
  ['sandbox: {ports: [80]}', /write a port from 1024 to 65535/],
  ['sandbox: {processes: 0}', /write a whole number from \d+ to \d+/],
  [`sandbox: {ports: [${Array(101).fill(3000)}]}`, /`sandbox.ports` is too long.*at most 100/],
  ['limits: {depth: -1}', /`limits.depth` is not valid.*0 or more/],
  ['stop_grace: 5', /must be a duration with a unit/],
  ['stop_grace: 5 parsecs', /f:1:1: `5 parsecs` is not a duration/],
  ['lease_ttl: 0s', /`lease_ttl` is out of range/],
  ['stop_grace: 30d', /`stop_grace` is out of range/],
  ['project: a/b', /not a valid project name/],
  ['secrets: {A: {env: B, file: c}}', /f:1:11: `secrets.A` must have exactly one source/],
  ['secrets: {A: {file: c, cache: 1m}}', /exactly one source/],
  ['secrets: {A: {}}', /exactly one source/],
  ['secrets: {A: {command: op read}}', /must be a list/],
  ['secrets: {A: {credential: ../x}}', /no `\/`/],
  ['upstreams: {openai: "http://h:port"}', /`upstreams.openai` is not a URL/],
  ['acl: {entries: [{principal: alice, resource: /fleet, allow: [read]}]}', /f:1:18: `alice` is not a principal/],
])('%j is refused', (text, fault) => {
  expect(faultOf(() => read(text))).toMatch(fault);
});

test.each([
  'store: mysql://u:hunter2@h/d',
  'store: [postgres://u:hunter2@h/d]',
  'store:postgres://u:hunter2@h/d\nbroker: true',
  'store: |postgres://u:hunter2@h/d',
  'store: !postgres://u:hunter2@h/d',
  'store: *postgres://u:hunter2@h/d',
  'store: "postgres://u:"hunter2@h/d',
  '{store:postgres://u:hunter2@h/d}',
  '{store: postgres://u:x,hunter2@h/d}',
  'project: postgres://u:hunter2@h/d',
  'on_policy_change: postgres://u:hunter2@h/d',
  'upstreams: {openai: "https://u:hunter2@h"}',
  'secrets: {A: hunter2}',
])('the error for %j shows no password', (text) => {
  expect(faultOf(() => read(text))).not.toContain('hunter2');
});

test('settings may be absent, unless they were asked for by name', () => {
  expect(readSettings(new World().location)).toEqual({
    ...read(''),
    home: expect.any(String),
    profile: expect.objectContaining({ block: {} }),
  });
  const { location } = new World({}, { env: { BERNSTEIN_SUPERVISOR_CONFIG: 'gone.yaml' } });
  expect(faultOf(() => readSettings(location))).toMatch('gone.yaml: the settings file does not exist');
});
