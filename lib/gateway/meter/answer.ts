import type { JsonObject } from '../../common/json.ts';
import type { AnswerMark, ModelApi } from '../apis.ts';
import { JsonScanner, type Reader } from '../json-scanner.ts';
import type { Watcher } from '../relay.ts';

const DATA = 'data:';
const [BATCH_BYTES, BATCH_PIECES] = [16 * 1024, 32];
const MAX_FIELDS = 100;

/** Reads what an answer says of its own cost, as it goes by: one JSON value, or server-sent events that each hold one. */
export class Answer implements Watcher, Reader<AnswerMark> {
  /** Whether the request may have reached the provider. */
  wasSent = false;
  status: number | undefined;
  hasEnded = false;
  /** A stream that has begun with 200 can report an error only in an event. */
  hasError = false;
  /** The provider's own fields. Each is a running total, so the last one given counts. */
  usage: JsonObject | undefined;
  model: string | undefined;
  tier: string | undefined;
  /** How much the model was seen to write. */
  textBytes = 0;

  readonly #api: ModelApi;
  readonly #unread: Buffer[] = [];
  #unreadBytes = 0;
  #isEvents: boolean | undefined;
  /** Null for the rest of an event that is not JSON. */
  #scanner: JsonScanner<AnswerMark> | null | undefined;
  /** The first characters of the current line. */
  #head = '';
  #isAfterReturn = false;
  #lastWord = false;
  #hasRunning = false;
  #hasFinished = false;
  #isRunningFresh = false;

  constructor(api: ModelApi) {
    this.#api = api;
  }

  /** Whether `usage` covers the whole request. */
  get isReported(): boolean {
    return this.#lastWord || (this.#hasRunning && (this.hasEnded || (this.#hasFinished && this.#isRunningFresh)));
  }

  /** A stream's pieces are small, and reading each as it comes would hold up the agent, which may share this core. */
  read(chunk: Buffer): void {
    this.#unread.push(chunk);
    this.#unreadBytes += chunk.length;
    if (this.#unreadBytes >= BATCH_BYTES || this.#unread.length >= BATCH_PIECES) this.catchUp();
  }

  /** Call it before looking at what was reported. */
  catchUp(): void {
    const text = Buffer.concat(this.#unread.splice(0)).toString('latin1');
    this.#unreadBytes = 0;
    if (this.#isEvents === undefined && /\S/.test(text)) this.#isEvents = !/^\s*[{[]/.test(text);
    if (this.#isEvents === false) this.#scan(text);
    else if (text !== '') this.#readLines(text);
  }

  value(mark: AnswerMark, json: string, length: number): void {
    if (json === 'null') return;
    if (mark === 'text') this.#wrote(Math.max(0, length - 2));
    else if (mark === 'error') this.hasError = true;
    else if (mark === 'end') this.#hasFinished = true;
    else if (mark === 'model' || mark === 'tier') this[mark] = /^"([\x21-\x7e]{1,200})"$/.exec(json)?.[1];
    else if (json.startsWith('{')) this.#report(mark, JSON.parse(json));
  }

  #wrote(bytes: number): void {
    this.textBytes += bytes;
    if (bytes > 0) this.#isRunningFresh = false;
  }

  #report(mark: AnswerMark, fields: JsonObject): void {
    // Some gateways close with a zero for what they counted at the opening.
    const isNews = (name: string, value: unknown) => value !== null && !(value === 0 && this.usage?.[name]);
    const given = Object.entries(fields).filter(([name, value]) => isNews(name, value));
    this.usage = Object.fromEntries([...Object.entries(this.usage ?? {}), ...given].slice(-MAX_FIELDS));
    this.#lastWord ||= mark === 'usage';
    this.#hasRunning ||= mark === 'running';
    this.#isRunningFresh = true;
  }

  #readLines(text: string): void {
    const lines = (this.#isAfterReturn && text.startsWith('\n') ? text.slice(1) : text).split(/\r\n?|\n/);
    this.#isAfterReturn = text.endsWith('\r');
    for (const [index, line] of lines.entries()) {
      const missing = DATA.length - this.#head.length;
      this.#head += line.slice(0, missing);
      if (this.#head === DATA) this.#scan(line.slice(missing));
      if (index === lines.length - 1) return;
      if (this.#head === '' || this.#scanner?.isWhole) this.#scanner = undefined;
      this.#head = '';
    }
  }

  #scan(text: string): void {
    if (this.#scanner === undefined) this.#scanner = new JsonScanner(this.#api.answered, this);
    try {
      this.#scanner?.write(text);
    } catch {
      this.#scanner = null;
    }
  }
}
