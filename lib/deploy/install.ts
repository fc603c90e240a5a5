import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { errnoOf, SupervisorError, UsageError } from '../common/errors.ts';
import type { Location } from '../policy/location.ts';
import { readIfPresent } from '../system/files.ts';
import { type Format, installedFormats, serviceName, servicePath } from './installed.ts';

/** These change files only. `next` holds the shell commands that tell the service manager. */
export interface ServiceChange {
  name: string;
  format: Format;
  path: string;
  next: string[];
}

export function installService(location: Location, format: Format, text: string, force = false): ServiceChange {
  const other = installedFormats(location).find((installed) => installed !== format);
  if (other !== undefined) {
    throw new UsageError('this project already has a service in another format', {
      at: servicePath(location, other),
      hint: 'run `bernstein-supervisor service uninstall` first',
    });
  }
  const path = servicePath(location, format);
  if (!force && (readIfPresent(path) ?? text) !== text) {
    throw new UsageError('a different service file is already installed', {
      at: path,
      hint: 'compare it with `service print`, then replace it with --force',
    });
  }
  change(path, () => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: 0o644 });
  });
  const name = serviceName(location);
  return { name, format, path, next: managerCommands(name, format).start };
}

/** Leaves the state, the records and the operator's drop-ins. */
export function uninstallService(location: Location, format = installedFormats(location)[0]): ServiceChange {
  if (format === undefined || !installedFormats(location).includes(format)) {
    const kind = format ?? 'systemd or launchd';
    throw new SupervisorError('not_found', `no ${kind} service is installed for this project`, { at: location.root });
  }
  const path = servicePath(location, format);
  change(path, () => {
    for (const file of [...enablingLinks(path), path]) rmSync(file, { force: true });
  });
  const name = serviceName(location);
  return { name, format, path, next: managerCommands(name, format).stop };
}

/** `systemctl disable` no longer finds these once the unit is gone. */
function enablingLinks(path: string): string[] {
  return readdirSync(dirname(path))
    .filter((entry) => entry.endsWith('.wants'))
    .map((entry) => join(dirname(path), entry, basename(path)));
}

function change(path: string, action: () => void): void {
  try {
    action();
  } catch (cause) {
    const hint = errnoOf(cause) === 'EACCES' && path.startsWith('/etc/') ? 'a system service needs root' : undefined;
    const message = `cannot change the service file (${errnoOf(cause)})`;
    throw new SupervisorError('failed', message, { at: path, hint, cause });
  }
}

function managerCommands(name: string, format: Format): { start: string[]; stop: string[] } {
  if (format === 'launchd') {
    return {
      // `bootstrap` fails on a job that is loaded, and `bootout` on one that is not.
      start: [
        `launchctl bootout gui/$UID/${name} 2>/dev/null || true`,
        `launchctl bootstrap gui/$UID ~/Library/LaunchAgents/${name}.plist`,
      ],
      stop: [`launchctl bootout gui/$UID/${name}`],
    };
  }
  const systemctl = format === 'systemd' ? 'systemctl --user' : 'systemctl';
  return {
    start: [`${systemctl} enable ${name}`, `${systemctl} restart ${name}`],
    // In this order: once systemd has forgotten KillMode, a stop ends the agents too.
    stop: [`${systemctl} stop ${name}`, `${systemctl} daemon-reload`],
  };
}
