import { RefusedError } from '../common/errors.ts';
import { turns } from '../system/turns.ts';
import type { Mark, ModelApi } from './apis.ts';
import type { Place } from './json-places.ts';
import { JsonScanner, type Reader } from './json-scanner.ts';

/** What a request's body asks of the provider. */
export interface Asked {
  /** Every model that it could have called: its own first, then those of fallbacks and of tools that the provider runs. */
  models: readonly string[];
  bytes: number;
  /** The most tokens that one answer may have, if it says. */
  outputLimit: number | undefined;
  answers: number;
  /** Whether the model may read more tokens than the body has bytes: stored state, files, or what a tool finds. */
  readsMore: boolean;
  /** Whether the provider keeps the prompt, so that the body says nothing of its size. */
  isStored: boolean;
  /** Only a stream's work stops when its connection closes. */
  delivery: 'stream' | 'whole' | 'background';
  tier: string | undefined;
  /** What Anthropic charges more for, under the names that its usage has too. */
  extras: { speed?: string; inference_geo?: string };
}

const MODEL_NAME = /^[\x21-\x7e]{1,200}$/;
const MAX_MODELS = 32;
const MAX_ANSWERS = 128;
const JUDGED: readonly Mark[] = ['own', 'model', 'models', 'fallbacks', 'fallback'];
/** Tools that the agent runs itself. */
const LOCAL_TOOL = /^"(function|custom|namespace|local_shell|apply_patch|(bash|text_editor|memory)_\d+)"$/;

const SLICE_BYTES = 64 * 1024;
/** Bodies take turns, one slice to each turn of the event loop, so that no number of them holds up a stream. */
const sliceTurn = turns();

/** `inPath` is the model of an API that names it in the URL. */
export async function readAsked(body: Buffer, api: ModelApi, inPath?: string): Promise<Asked> {
  const reader = new BodyReader(inPath);
  const scanner = new JsonScanner(api.asked, reader);
  try {
    let hasBegun = false;
    for (let at = 0; at < body.length; at += SLICE_BYTES) {
      if (at > 0) await sliceTurn();
      const text = body.toString('latin1', at, at + SLICE_BYTES);
      const first: string | undefined = hasBegun ? '{' : /\S/.exec(text)?.[0];
      if (first && first !== '{') break;
      hasBegun = first !== undefined;
      scanner.write(text);
    }
  } catch (error) {
    if (error instanceof RefusedError) throw error;
    throw unreadable(error instanceof RangeError ? error.message : 'is not a JSON object');
  }
  if (!scanner.isWhole) throw unreadable('is not a JSON object');
  return reader.result(body.length);
}

class BodyReader implements Reader<Mark> {
  readonly #inPath: string | undefined;
  readonly #others = new Set<string>();
  readonly #extras: Asked['extras'] = {};
  #own: string | undefined;
  #outputLimit: number | undefined;
  #answers = 1;
  #readsMore = false;
  #isStored = false;
  #isStreamed = false;
  #isInBackground = false;
  #tier: string | undefined;

  constructor(inPath: string | undefined) {
    this.#inPath = inPath;
    this.#own = inPath;
  }

  /** Where a name is repeated, the dearer value counts. */
  value(mark: Mark, json: string): void {
    if (mark === 'own' && !this.#inPath) {
      if (this.#own) throw unreadable('names `model` more than once');
      this.#own = modelName(json);
    } else if (mark === 'outputLimit') this.#outputLimit = Math.max(this.#outputLimit ?? 0, countOf(json));
    else if (json === 'null') return;
    else if (mark === 'models' || mark === 'fallbacks') {
      if (json !== '[') throw unreadable(`leaves its \`${mark}\` for the provider to choose`);
    } else if (mark === 'own' || mark === 'model' || (mark === 'fallback' && json !== '{')) this.#add(modelName(json));
    else if (mark === 'answers') this.#answers = Math.max(this.#answers, Math.min(countOf(json), MAX_ANSWERS));
    else if (mark === 'more') this.#readsMore = true;
    else if (mark === 'stored') this.#isStored = true;
    else if (mark === 'toolType') this.#readsMore ||= !LOCAL_TOOL.test(json);
    else if (mark === 'itemType') this.#isStored ||= json === '"item_reference"' || json.includes('\\');
    else if (mark === 'stream') this.#isStreamed = json === 'true';
    else if (mark === 'background') this.#isInBackground ||= json !== 'false';
    else if (mark === 'tier') this.#tier = /^"(\w{1,32})"$/.exec(json)?.[1];
    else if (mark === 'speed' || mark === 'inference_geo') this.#extras[mark] = /^"(\w{1,32})"$/.exec(json)?.[1];
  }

  twin(name: string, { marks }: Place<Mark>): void {
    if (JUDGED.some((mark) => marks.has(mark))) throw unreadable(`has a name that could be taken for \`${name}\``);
    this.#readsMore = true;
    this.#outputLimit = Infinity;
  }

  result(bytes: number): Asked {
    if (this.#own === undefined) throw unreadable('names no `model`');
    return {
      models: [...new Set([this.#own, ...this.#others])],
      bytes,
      outputLimit: this.#outputLimit === Infinity ? undefined : this.#outputLimit,
      answers: this.#answers,
      readsMore: this.#readsMore || this.#isStored,
      isStored: this.#isStored,
      delivery: this.#isInBackground ? 'background' : this.#isStreamed ? 'stream' : 'whole',
      tier: this.#tier,
      extras: this.#extras,
    };
  }

  #add(model: string): void {
    this.#others.add(this.#inPath ? model.replace(/^models\//, '') : model);
    if (this.#others.size > MAX_MODELS) throw unreadable(`names more than ${MAX_MODELS} other models`);
  }
}

/** What is not plainly a count sets no limit. */
function countOf(json: string): number {
  return /^[1-9]\d{0,6}$/.test(json) ? Number(json) : Infinity;
}

function modelName(json: string): string {
  const name: unknown = json.startsWith('"') && JSON.parse(json);
  if (typeof name === 'string' && MODEL_NAME.test(name)) return name;
  throw unreadable('has a model that is not a name of up to 200 printable ASCII characters');
}

function unreadable(why: string): RefusedError {
  return new RefusedError(`cannot tell which model this request calls: its body ${why}`);
}
