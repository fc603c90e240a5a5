import { read } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { isatty } from 'node:tty';
import { promisify } from 'node:util';
import { errnoOf } from '../../common/errors.ts';
import { write } from './output.ts';

/** Whether a person is there to see a question and answer it. */
export function canAsk(): boolean {
  return isatty(0) && isatty(2);
}

/** Shows `lines` and a question. Anything but a yes is a no. */
export async function ask(lines: readonly string[], question: string): Promise<boolean> {
  write(2, `${lines.map((line) => `${line}\n`).join('')}${question} [y/N] `);
  return /^y(es)?$/i.test((await readLine()).trim());
}

/** A terminal gives one line to a read, so whatever is typed after it is left for the agent. */
async function readLine(): Promise<string> {
  const buffer = Buffer.alloc(4096);
  for (;;) {
    try {
      const { bytesRead } = await promisify(read)(0, buffer, 0, buffer.length, null);
      return buffer.toString('utf8', 0, bytesRead);
    } catch (error) {
      // The terminal is non-blocking once anything has opened `process.stdin`, as importing execa does.
      if (errnoOf(error) !== 'EAGAIN') return '';
      await setTimeout(20);
    }
  }
}
