import { UsageError } from '../../common/errors.ts';

/** Stands for text that a shell works out as it runs. No real argument can hold it. */
export const COMPUTED = '\0';

/** One word of a script, unquoted, and its place there. */
export interface ScriptWord {
  text: string;
  start: number;
  end: number;
  /** Between backticks, quotes do not protect what they hold. */
  inBackticks: boolean;
}

const MAX_DEPTH = 32;
const BLANKS = /(?:[ \t]|\\\n)+|#[^\n]*/y;
const REDIRECTION = /(?:\d*|&)(?:<<<|<<-?|[<>][<>&|]?)(?!\()[ \t]*/y;
const PARAMETER = /\$(?:\{[^}]*\}?|\w+|[@*#?$!-])/y;
const PATTERN = /[*?]|\{[^\s{},]*,|\$'(?:[^'\\]|\\.)*'?/sy;
const KEYWORD = /^(!|\{|if|then|elif|else|while|until|do)$/;

/** The simple commands of a POSIX shell script, those in substitutions too, without their redirections. */
export function commandsOf(script: string): ScriptWord[][] {
  const scanner = new Scanner(script);
  scanner.list('');
  return scanner.commands;
}

class Scanner {
  readonly commands: ScriptWord[][] = [];
  readonly #script: string;
  readonly #closers: string[] = [];
  #hereDocuments: string[] = [];
  #at = 0;

  constructor(script: string) {
    this.#script = script;
  }

  /** Reads commands up to and including `closer`. */
  list(closer: string): string {
    if (this.#closers.push(closer) > MAX_DEPTH) throw new UsageError(`the script nests more than ${MAX_DEPTH} deep`);
    let words: ScriptWord[] = [];
    while (this.#at < this.#script.length && !(closer && this.#skip(closer))) {
      if (this.#take(BLANKS)) continue;
      const redirection = this.#take(REDIRECTION);
      if (redirection) {
        const [target] = this.#word();
        if (/(?<!<)<<(?!<)/.test(redirection)) this.#hereDocuments.push(target?.text ?? '');
      } else if (this.#skip('()') || this.#skip(')')) {
        // The name of a function, or a pattern of `case`.
        words = [];
      } else if (this.#separator()) {
        if (words.length > 0) this.commands.push(words);
        words = [];
      } else words.push(...this.#word().filter(({ text }) => words.length > 0 || !KEYWORD.test(text)));
    }
    if (words.length > 0) this.commands.push(words);
    this.#closers.pop();
    return COMPUTED;
  }

  #separator(): boolean {
    if (this.#skip('(')) return Boolean(this.list(')'));
    if (!this.#skip('\n')) return Boolean(this.#take(/[;&|]/y));
    for (const delimiter of this.#hereDocuments) {
      while (this.#at < this.#script.length && this.#take(/[^\n]*\n?/y).trim() !== delimiter);
    }
    this.#hereDocuments = [];
    return true;
  }

  /** An unquoted expansion may split, so an unknown word follows it, except in an assignment or a directory's name. */
  #word(): ScriptWord[] {
    const start = this.#at;
    let [text, splits] = ['', false];
    while (this.#at < this.#script.length && !this.#atEndOfWord()) {
      const expansion = this.#expansion();
      splits ||= expansion !== '';
      text += expansion || (this.#take(PATTERN) ? COMPUTED : this.#literal());
    }
    const word = { text, start, end: this.#at, inBackticks: this.#closers.includes('`') };
    const isPath = text.lastIndexOf('/') > text.lastIndexOf(COMPUTED);
    return splits && !isPath && !/^\w+=/.test(text) ? [word, { ...word, text: COMPUTED }] : [word];
  }

  #atEndOfWord(): boolean {
    const next = this.#script.slice(this.#at, this.#at + 2);
    return /^([ \t\n;&|()]|[<>](?!\())/.test(next) || next[0] === this.#closers.at(-1);
  }

  #expansion(): string {
    if (this.#take(/[$<>]\(/y)) return this.list(')');
    if (this.#skip('`')) return this.list('`');
    return this.#take(PARAMETER) && COMPUTED;
  }

  #literal(): string {
    const plain = this.#take(/[\w./=,:@+-]+/y);
    if (plain) return plain;
    if (this.#skip("'")) return this.#take(/[^']*'?/y).replace(/'$/, '');
    if (!this.#take(/\$?"/y)) return this.#character(/\\./sy);
    let text = '';
    while (this.#at < this.#script.length && !this.#skip('"')) {
      text += this.#take(/[^"$`\\]+/y) || this.#expansion() || this.#character(/\\[$`"\\\n]/y);
    }
    return text;
  }

  #character(escaped: RegExp): string {
    const pair = this.#take(escaped);
    return pair ? pair.slice(1).replace('\n', '') : this.#take(/./sy);
  }

  #skip(text: string): boolean {
    const found = this.#script.startsWith(text, this.#at);
    if (found) this.#at += text.length;
    return found;
  }

  #take(pattern: RegExp): string {
    pattern.lastIndex = this.#at;
    const text = pattern.exec(this.#script)?.[0] ?? '';
    this.#at += text.length;
    return text;
  }
}
