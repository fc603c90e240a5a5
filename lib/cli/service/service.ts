import { type Command, Option } from 'commander';
import { printable } from '../../common/text.ts';
import { installService, type ServiceChange, uninstallService } from '../../deploy/install.ts';
import { FORMATS, type Format } from '../../deploy/installed.ts';
import { launchdPlist } from '../../deploy/launchd.ts';
import { DEFAULT_USER, describeService, type ServiceOptions } from '../../deploy/service.ts';
import { systemdUnit } from '../../deploy/systemd.ts';
import { serviceWarnings } from '../../deploy/warnings.ts';
import { commandGroup, locateProject, type ProjectOptions, projectCommand } from '../options.ts';
import { print, printDiagnostic, printJson, write } from '../terminal/output.ts';

type FileOptions = ProjectOptions & ServiceOptions;

export function register(program: Command): void {
  const service = commandGroup(program, 'service', 'Run the supervisor under systemd or launchd', 'service install');

  fileCommand(service, 'print', "Print this project's service file", 'service print --format launchd', false).action(
    (options: FileOptions) => write(1, serviceFile(options)),
  );

  fileCommand(service, 'install', 'Write the service file, and print the commands that start it', 'service install')
    .option('--force', 'replace an installed file that differs')
    .action((options: FileOptions & { force?: boolean }) => {
      const change = installService(locateProject(options), options.format, serviceFile(options), options.force);
      report(change, options, 'Installed', 'Commands for this project now need the service. Start it with:');
    });

  projectCommand(
    service,
    'uninstall',
    'Remove the service file, and print the commands that stop it',
    'service uninstall',
  )
    .addOption(formatOption('the kind of service to remove; without it, the installed one'))
    .action((options: ProjectOptions & { format?: Format }) => {
      const change = uninstallService(locateProject(options), options.format);
      report(change, options, 'Removed', 'If it is running, stop it with:');
    });
}

function fileCommand(...definition: Parameters<typeof projectCommand>): Command {
  const native = process.platform === 'darwin' ? 'launchd' : 'systemd';
  return projectCommand(...definition)
    .addOption(formatOption("a user's unit, a system unit or a launchd agent").default(native))
    .option('--user <name>', `the account of a system service (default: ${DEFAULT_USER})`)
    .option(
      '--no-hardening',
      "leave out systemd's restrictions, for detached agents that need rootless Podman or sudo",
    );
}

function formatOption(description: string): Option {
  return new Option('--format <format>', description).choices(FORMATS);
}

function serviceFile(options: FileOptions): string {
  const service = describeService(locateProject(options), options);
  for (const warning of serviceWarnings(service)) printDiagnostic('warning', warning);
  return options.format === 'launchd' ? launchdPlist(service) : systemdUnit(service);
}

function report(change: ServiceChange, { json }: ProjectOptions, verb: string, advice: string): void {
  if (json) printJson(change);
  else print(`${verb} ${printable(change.path)}`, advice, ...change.next.map((command) => `  ${command}`));
}
