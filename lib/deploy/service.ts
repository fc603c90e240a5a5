import { delimiter, join } from 'node:path';
import { type Environment, type Variables, variablesOf } from '../common/environment.ts';
import { UsageError } from '../common/errors.ts';
import { type Location, locate } from '../policy/location.ts';
import { readSettings } from '../policy/settings-file.ts';
import type { Settings } from '../policy/types.ts';
import { searchedDirectories } from '../system/find-program.ts';
import { homeDirectory, xdgDirectory } from '../system/home.ts';
import { ownCommand } from '../system/package.ts';
import type { Format } from './installed.ts';

export interface ServiceOptions {
  format: Format;
  /** The account of a system service. */
  user?: string;
  hardening: boolean;
}

/** What a service manager is to run, whatever its file format. It holds no secret's value. */
export interface Service {
  /** As the service will find it, with its own environment. */
  location: Location;
  settings: Settings;
  /** Only a system service has an account of its own. */
  user: string | undefined;
  hardening: boolean;
  start: readonly string[];
  reload: readonly string[];
  variables: Variables;
  /** The names of the settings' `credential` sources. Each is a file in `credentialStore`. */
  credentials: readonly string[];
  credentialStore: string;
}

export const DEFAULT_USER = 'bernstein';

export function describeService(caller: Location, options: ServiceOptions): Service {
  const user = accountOf(options);
  const variables = variablesOf({
    ...(user === undefined ? callersDirectories(caller.env) : accountDirectories(user)),
    BERNSTEIN_CREDENTIAL_POLICY_PATH: caller.credentialPolicyPath,
    BERNSTEIN_AUDIT_KEY_PATH: caller.env.BERNSTEIN_AUDIT_KEY_PATH ? caller.auditKeyPath : undefined,
  });
  const config = caller.settingsNamed ? caller.settingsPath : undefined;
  const location = locate({ cwd: caller.root, env: variables, workdir: caller.root, config });
  const settings = readSettings(location);
  const project = ['--workdir', location.root, ...(config === undefined ? [] : ['--config', config])];
  const credentials = [...settings.secrets.values()].flatMap((source) =>
    source.kind === 'credential' ? [source.name] : [],
  );
  return {
    location,
    settings,
    user,
    hardening: options.hardening,
    start: ownCommand('serve', ...project),
    reload: ownCommand('reload', ...project),
    variables,
    credentials: [...new Set(credentials)],
    credentialStore: join(xdgDirectory(variables, 'XDG_CONFIG_HOME'), 'credstore'),
  };
}

function accountOf({ format, user }: ServiceOptions): string | undefined {
  if (format !== 'systemd-system') {
    if (user === undefined) return undefined;
    throw new UsageError('--user is for a system service', { hint: 'add --format systemd-system' });
  }
  if (user === undefined) return DEFAULT_USER;
  if (user !== 'root' && /^[a-z_][\w-]{0,30}$/i.test(user)) return user;
  throw new UsageError(`\`${user}\` cannot be the service's account`, {
    hint: 'give the name of an unprivileged account of its own',
  });
}

/** The caller's commands find the service through the state directory, so the manager's own values must not apply. */
function callersDirectories(env: Environment): Environment {
  const path = new Set(searchedDirectories(env.PATH ?? ''));
  return {
    HOME: homeDirectory(env),
    XDG_CONFIG_HOME: xdgDirectory(env, 'XDG_CONFIG_HOME'),
    XDG_STATE_HOME: xdgDirectory(env, 'XDG_STATE_HOME'),
    PATH: [...path].join(delimiter) || undefined,
  };
}

/** The settings are in /etc, where the account cannot change them. The unit creates the other two directories. */
function accountDirectories(user: string): Environment {
  return { HOME: `/var/lib/${user}`, XDG_CONFIG_HOME: '/etc', XDG_RUNTIME_DIR: `/run/${user}` };
}
