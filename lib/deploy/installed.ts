import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Location } from '../policy/location.ts';
import { homeDirectory, xdgDirectory } from '../system/home.ts';

export const FORMATS = ['systemd', 'systemd-system', 'launchd'] as const;
export type Format = (typeof FORMATS)[number];

/** The unit or plist that is installed for this project. Every embedded command asks first, so it stays a few stats. */
export function installedService(location: Location): string | undefined {
  const [format] = installedFormats(location);
  return format && servicePath(location, format);
}

export function installedFormats(location: Location): Format[] {
  return FORMATS.filter((format) => existsSync(servicePath(location, format)));
}

export function serviceName({ key }: Location): string {
  return `bernstein-supervisor-${key}`;
}

export function servicePath(location: Location, format: Format): string {
  const name = serviceName(location);
  switch (format) {
    case 'systemd':
      return join(xdgDirectory(location.env, 'XDG_CONFIG_HOME'), 'systemd/user', `${name}.service`);
    case 'systemd-system':
      return join('/etc/systemd/system', `${name}.service`);
    case 'launchd':
      return join(homeDirectory(location.env), 'Library/LaunchAgents', `${name}.plist`);
  }
}
