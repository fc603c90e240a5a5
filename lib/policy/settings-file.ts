import { basename, dirname } from 'node:path';
import validate from '#validators/settings';
import { LONGEST_WAIT, LONGEST_WAIT_MS, parseDuration } from '../common/duration.ts';
import type { Environment } from '../common/environment.ts';
import { PolicyError } from '../common/errors.ts';
import { isLoopback } from '../common/loopback.ts';
import { checkName } from '../common/names.ts';
import type { SecretSource } from '../secrets/sources.ts';
import { homeDirectory } from '../system/home.ts';
import { readAclBlock } from './acl-file.ts';
import { readAdmissionBlock } from './admission-block.ts';
import type { Location } from './location.ts';
import { refuseMisnamedSettings } from './misnamed.ts';
import { absolutePath, readProfile } from './profile/keys.ts';
import { decodeDocument, POLICY_LIMIT, readPolicyBytes } from './read-file.ts';
import type { SecretBlock, SettingsBlock } from './settings-block.ts';
import type { KubernetesSettings, Settings } from './types.ts';
import { Field, isOn } from './yaml/field.ts';
import { conform } from './yaml/schema.ts';

/** The operator's settings as they are at this instant, or the defaults when there is no file. */
export function readSettings(location: Location): Settings {
  const { settingsPath: path, env } = location;
  const bytes = readPolicyBytes(path, POLICY_LIMIT);
  const document = bytes && decodeDocument(bytes, path);
  if (document === undefined) checkNoSettings(location, bytes !== undefined);
  return settingsFrom(document, path, env);
}

/** Call this when the settings are empty or absent. */
export function checkNoSettings({ settingsPath, settingsNamed }: Location, exists: boolean): void {
  if (!settingsNamed) refuseMisnamedSettings(settingsPath);
  else if (!exists) {
    throw new PolicyError('the settings file does not exist', {
      at: settingsPath,
      hint: 'check the path given by --config or BERNSTEIN_SUPERVISOR_CONFIG',
    });
  }
}

export function settingsFrom(document: Field<unknown> | undefined, path: string, env: Environment): Settings {
  const file = document
    ? conform<SettingsBlock>(document, validate)
    : (Field.root({}, 0, { offsets: new Map(), at: () => path }) as Field<SettingsBlock>);
  const { value } = file;
  const { limits, sandbox } = value;
  const home = homeDirectory(env);
  const absolute = (text: string) => absolutePath(text, dirname(path), home);
  const secrets = file.get('secrets').entries();
  return {
    project: file.get('project').parse((name) => name && checkName('project name', name)),
    machine: file.get('machine').parse((name) => name && checkName('machine name', name)),
    trusted: value.trusted_projects?.map(absolute) ?? [],
    requireServer: isOn(value.require_server),
    credentialScoping: isOn(value.credential_scoping ?? true),
    home,
    profile: { source: path, directory: dirname(path), block: readProfile(file) },
    onPolicyChange: value.on_policy_change ?? 'keep',
    store: value.store,
    socket: value.socket && absolute(value.socket),
    socketGroup: value.socket_group,
    listen: readListener(file.get('listen'), absolute),
    limits: {
      agents: limits?.agents,
      perRole: new Map(Object.entries(limits?.per_role ?? {})),
      depth: limits?.depth ?? 3,
      fanOut: limits?.fan_out ?? 8,
      requestsPerSecond: limits?.requests_per_second ?? 50,
      logBytes: limits?.log_bytes ?? 10 * 1024 * 1024,
    },
    stopGraceMs: readWait(file.get('stop_grace'), '5s', '0s'),
    leaseTtlMs: readWait(file.get('lease_ttl'), '30s'),
    retentionMs: file.get('retention').parse((text = '7d') => parseDuration(text)),
    secrets: new Map(secrets.map(([name, source]) => [name, readSecretSource(name, source, absolute)])),
    prices: new Map(Object.entries(value.prices ?? {})),
    upstreams: Object.fromEntries(
      file
        .get('upstreams')
        .entries()
        .map(([provider, url]) => [provider, readUrl(url)]),
    ),
    sandbox: {
      image: sandbox?.image,
      network: sandbox?.network,
      requiredForDetach: isOn(sandbox?.required_for_detach),
    },
    kubernetes: readKubernetes(file.get('kubernetes'), absolute),
    admission: readAdmissionBlock(file.get('admission')),
    acl: value.acl ? readAclBlock(file.get('acl'), 'settings') : undefined,
  };
}

/** The project's segment of a resource path: the name in the settings, else its root's, made a valid name. */
export function projectName(root: string, settings: Settings): string {
  return settings.project ?? validName(basename(root));
}

function validName(text: string): string {
  // Tried first, since the other patterns take milliseconds to compile.
  if (/^\w[\w.@-]{0,79}$/.test(text)) return text;
  const name = text
    .normalize('NFC')
    .replace(/[^\p{L}\p{M}\p{N}._@-]+/gu, '-')
    .replace(/^[^\p{L}\p{N}_]+/u, '')
    .slice(0, 80)
    .replace(/\p{Surrogate}$/u, '');
  return name || 'root';
}

type Absolute = (path: string) => string;

function readWait(field: Field<string | undefined>, fallback: string, shortest = '1ms'): number {
  const milliseconds = field.parse((text = fallback) => parseDuration(text));
  if (milliseconds >= parseDuration(shortest) && milliseconds <= LONGEST_WAIT_MS) return milliseconds;
  throw field.fault(`${field.name} is out of range`, `give a time from ${shortest} to ${LONGEST_WAIT}`);
}

function readUrl(field: Field<string | undefined>): string | undefined {
  if (field.value === undefined || URL.canParse(field.value)) return field.value?.replace(/\/$/, '');
  throw field.fault(`${field.name} is not a URL`, 'check its host and port');
}

function readListener(field: Field<SettingsBlock['listen']>, absolute: Absolute): Settings['listen'] {
  if (field.value === undefined) return undefined;
  const { host = '127.0.0.1', port, tls } = field.value;
  if (tls === undefined && !isLoopback(host.includes(':') ? `[${host}]` : host)) {
    const hint = 'add `tls: {cert: PATH, key: PATH}`, since tokens and keys cross this listener';
    throw field.get('host').fault('`listen` needs `tls` on any address but loopback', hint);
  }
  return {
    host,
    port,
    url: readUrl(field.get('url')),
    tls: tls && { cert: absolute(tls.cert), key: absolute(tls.key), ca: tls.ca && absolute(tls.ca) },
  };
}

function readSecretSource(name: string, field: Field<SecretBlock>, absolute: Absolute): SecretSource {
  field.parse(() => checkName('secret name', name));
  const { env, file, credential, command, timeout, cache } = field.value;
  const keys = Object.keys(field.value).length;
  if (env && keys === 1) return { kind: 'env', variable: env };
  if (file && keys === 1) return { kind: 'file', path: absolute(file) };
  if (credential && keys === 1) return { kind: 'credential', name: credential };
  if (command?.[0] && keys === [command, timeout, cache].filter(Boolean).length) {
    return {
      kind: 'command',
      argv: command[0].includes('/') ? command.with(0, absolute(command[0])) : command,
      timeoutMs: readWait(field.get('timeout'), '10s'),
      cacheMs: readWait(field.get('cache'), '5m', '0s'),
    };
  }
  throw field.fault(
    `${field.name} must have exactly one source`,
    'give one of `env`, `file`, `credential` and `command`; `timeout` and `cache` go with `command`',
  );
}

function readKubernetes(field: Field<SettingsBlock['kubernetes']>, absolute: Absolute): KubernetesSettings | undefined {
  if (field.value === undefined) return undefined;
  const { image, namespace = 'default', resources, kubeconfig, context } = field.value;
  const quantities = (block: Record<string, string | number> | null | undefined) =>
    block ? Object.fromEntries(Object.entries(block).map(([name, amount]) => [name, String(amount)])) : undefined;
  return {
    image,
    namespace,
    resources: { requests: quantities(resources?.requests), limits: quantities(resources?.limits) },
    kubeconfig: kubeconfig && absolute(kubeconfig),
    context,
    startTimeoutMs: readWait(field.get('start_timeout'), '5m'),
  };
}
