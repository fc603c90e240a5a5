import { writeSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { messageOf } from '../../common/errors.ts';
import { mountInto } from '../../system/namespaces.ts';
import { runDetached } from './detached-runner.ts';
import { sweep } from './sweep.ts';

/** The programs that this one starts for itself. Each reads its orders from stdin, since they hold tokens. */
export function register(program: Command): void {
  const internal = program.command('internal', { hidden: true });
  const orders = async () => JSON.parse(await text(process.stdin));

  internal.command('runner').action(async () => {
    await runDetached(await orders());
    process.exit();
  });
  internal.command('mount').action(async () => {
    try {
      mountInto(3, await orders());
    } catch (error) {
      writeSync(1, messageOf(error));
      process.exitCode = 1;
    }
    process.exit();
  });
  internal.command('sweep').action(async () => sweep(await orders()));
}
