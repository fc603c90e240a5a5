import type { Command } from 'commander';
import { isAgent } from '../../common/environment.ts';
import { RefusedError, UsageError } from '../../common/errors.ts';
import { printable } from '../../common/text.ts';
import { type KeptHome, listHomes, removeHome } from '../../sandbox/home/kept.ts';
import { commandGroup, locateProject, type ProjectOptions, projectCommand } from '../options.ts';
import { print, printJson } from '../terminal/output.ts';
import { printColumns } from '../terminal/table.ts';

type Options = ProjectOptions & { all?: boolean; role?: string };

export function register(program: Command): void {
  const group = commandGroup(program, 'home', 'The private homes that sandboxes keep', 'home list');
  projectCommand(group, 'list', "List this project's private homes, with their sizes", 'home list --all')
    .option('--all', "every project's")
    .action((options: Options) => {
      const homes = chosen(options);
      const SIZE = ({ bytes }: KeptHome) => formatSize(bytes);
      if (options.json) printJson(homes);
      else printColumns(homes, { PROJECT: 'project', ROLE: 'role', LOGIN: 'agent', SIZE, PATH: 'path' });
    });
  projectCommand(group, 'remove', "Remove this project's private homes", 'home remove --role backend', false)
    .option('--role <role>', "only this role's")
    .option('--all', "every project's")
    .action((options: Options) => {
      const homes = chosen(options);
      if (homes.length === 0)
        throw new UsageError('there is no such private home', { hint: '`home list --all` shows them' });
      for (const home of homes) {
        removeHome(home);
        print(printable(`removed ${home.path} (${formatSize(home.bytes)})`));
      }
    });
}

export function formatSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 3);
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${['B', 'kB', 'MB', 'GB'][power]}`;
}

function chosen(options: Options): KeptHome[] {
  const { env, root } = locateProject(options);
  if (isAgent(env)) throw new RefusedError("private homes are the operator's to manage");
  return listHomes(env).filter(
    ({ project, role }) => (options.all || project === root) && (options.role ?? role) === role,
  );
}
