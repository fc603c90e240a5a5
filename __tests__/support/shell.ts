// An interactive bash with job control, on a real pseudo-terminal that `script` holds.
import { BIN, until } from './world.ts';

export const KEYS = { interrupt: '\x03', endOfFile: '\x04', suspend: '\x1a', quit: '\x1c' };

export class Shell {
  #handle;
  #seen = 0;

  /** In it, `$BS` is the command and `$RUN` is `launcher`. */
  static async open(world, launcher = '$BS run --') {
    const shell = new Shell();
    const env = { TERM: 'xterm', BS: BIN, RUN: launcher.replace('$BS', BIN) };
    const bash = "PS1='<status $?>' exec bash --norc --noediting +o history -i";
    shell.#handle = world.spawn(['script', '-qfc', bash, '/dev/null'], { env, input: null });
    await shell.prompt();
    shell.device = /\/dev\/pts\/\d+/.exec((await shell.run('stty -echo; ulimit -c 0; tty')).output)[0];
    return shell;
  }

  type(text) {
    this.#handle.child.stdin.write(text);
  }

  /** Waits for new output that matches, and returns the match with the text `before` it. */
  async see(pattern) {
    const unseen = () => this.#handle.stdout.slice(this.#seen);
    const match = await until(() => pattern.exec(unseen()), pattern).catch((error) => {
      throw new Error(`${error.message} in ${JSON.stringify(unseen())}`);
    });
    const before = unseen().slice(0, match.index).replaceAll('\r', '');
    this.#seen += match.index + match[0].length;
    return Object.assign(match, { before });
  }

  async prompt() {
    const match = await this.see(/<status (\d+)>/);
    return { status: Number(match[1]), output: match.before.trim() };
  }

  run(line) {
    this.type(`${line}\n`);
    return this.prompt();
  }

  /** As when the window is closed. */
  async hangUp() {
    this.#handle.child.kill('SIGKILL');
    await this.#handle.exited;
  }
}
