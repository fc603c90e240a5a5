import { type Command, Option } from 'commander';
import { refuseEmpty } from '../../policy/location.ts';
import { TASK_TYPES } from '../../rules/admission/types.ts';
import { commandGroup, projectCommand } from '../options.ts';
import { checkAdmission } from './admission-check.ts';
import { replayAdmission } from './admission-replay.ts';

export function register(program: Command): void {
  const group = commandGroup(program, 'admission', 'Try the admission policy without spawning', 'admission check');

  projectCommand(
    group,
    'check',
    'Judge the executors that bernstein.yaml selects; exit 1 if any is refused',
    'admission check --role researcher --adapter claude',
  )
    .option('--role <name>', 'judge only this role (default: each one in role_model_policy)')
    .option('--adapter <id>', 'suppose this adapter')
    .option('--model <name>', 'suppose this model')
    .option('--endpoint <url>', 'suppose this endpoint')
    .option('--sandbox <tier>', 'suppose this sandbox')
    .addOption(new Option('--task-type <type>', 'suppose this task type').choices(TASK_TYPES))
    .action(checkAdmission);

  projectCommand(
    group,
    'replay',
    'Judge the recorded spawns again, and list those whose outcome would change',
    'admission replay --policy draft.yaml',
  )
    .option('--policy <file>', 'a draft of bernstein.yaml (default: the current one)', (file: string) =>
      refuseEmpty('--policy', file),
    )
    .action(replayAdmission);
}
