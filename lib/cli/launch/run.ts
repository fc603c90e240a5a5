import type { Command } from 'commander';
import { clientCommand } from '../options.ts';
import { detach } from './detach.ts';
import { runInForeground } from './foreground.ts';
import { addLaunchOptions, askedFrom, JSON_HELP, type LaunchOptions } from './launch-options.ts';

export function register(program: Command): void {
  const run = clientCommand(
    program,
    'run',
    'Launch an agent through the pipeline',
    'run --role backend -- claude -p "fix the build"',
    JSON_HELP,
  );
  addLaunchOptions(run).option('--worktree', 'work in a git worktree of its own, on the branch agent/NAME');
  run.action(async (argv: string[], options: LaunchOptions) => {
    const asked = askedFrom(argv, options);
    if (options.dryRun) await (await import('./dry-run.ts')).dryRun(asked, options);
    else if (options.detach) await detach(asked, options);
    else await runInForeground(asked, options);
  });
}
