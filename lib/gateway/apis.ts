// Where each inference API keeps what the broker reads, in a request and in its answer.
import { type Place, placesOf } from './json-places.ts';

/** What a value in a request means. `more` and `stored` lead to input that the body's size does not bound. */
export type Mark =
  | 'own'
  | 'model'
  | 'models'
  | 'fallbacks'
  | 'fallback'
  | 'outputLimit'
  | 'answers'
  | 'more'
  | 'stored'
  | 'toolType'
  | 'itemType'
  | 'stream'
  | 'background'
  | 'tier'
  | 'speed'
  | 'inference_geo';

/** What a value in an answer means. A `running` usage is the last word only beside or after an `end`. */
export type AnswerMark = 'usage' | 'running' | 'opening' | 'end' | 'model' | 'tier' | 'text' | 'error';

export interface ModelApi {
  asked: Place<Mark>;
  answered: Place<AnswerMark>;
  /** How the price library knows this API, and the member under which it looks for the usage. */
  extractor: { provider: string; flavor: string; root: string };
}

/** A gateway may speak one API and take another's ways of naming a model, so all are looked for in each. */
const MODELS = {
  own: ['model'],
  models: ['models'],
  fallbacks: ['fallbacks'],
  fallback: ['models.[]', 'fallbacks.[]'],
  model: [
    'models.[].model',
    'fallbacks.[].model',
    'tools.[].model',
    'input.[].tools.[].model',
    'moderation.model',
    'generateContentRequest.model',
    'generate_content_request.model',
    'messages.[].content.[].tool.definition.model',
    'messages.[].content.[].tool_changes.[].tool.definition.model',
  ],
};
const COMMON = { ...MODELS, stream: ['stream'], tier: ['service_tier'], toolType: ['tools.[].type'] };

const under = (parents: string[], names: string[]) => parents.flatMap((parent) => names.map((name) => parent + name));
/** Gemini takes each name in two spellings. */
const bothWays = (paths: string[]) =>
  paths.flatMap((path) => [path, path.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)]);

export const MESSAGES: ModelApi = {
  asked: placesOf<Mark>({
    ...COMMON,
    outputLimit: ['max_tokens', 'fallbacks.[].max_tokens'],
    speed: ['speed'],
    inference_geo: ['inference_geo'],
    stored: ['thread'],
    background: ['resumption', 'server_timeout_minutes'],
    more: [
      'container',
      'context_management.edits.[].trigger',
      'mcp_servers',
      ...under(['messages.[].content.[].'], ['source', 'content.[].source']),
    ],
  }),
  answered: placesOf<AnswerMark>({
    error: ['error'],
    opening: ['message.usage'],
    usage: ['usage'],
    model: ['model', 'message.model'],
    text: ['content', ...under(['delta.'], ['text', 'thinking', 'partial_json'])],
  }),
  extractor: { provider: 'anthropic', flavor: 'default', root: 'usage' },
};

export const RESPONSES: ModelApi = {
  asked: placesOf<Mark>({
    ...COMMON,
    outputLimit: ['max_output_tokens'],
    background: ['background'],
    toolType: ['tools.[].type', 'input.[].tools.[].type'],
    stored: ['previous_response_id', 'conversation', 'prompt'],
    itemType: ['input.[].type'],
    more: under(['input.[].content.[].', 'input.[].output.[].'], ['image_url', 'file_id', 'file_url', 'file_data']),
  }),
  answered: placesOf<AnswerMark>({
    // Of its events, only `error` has a `message`.
    error: ['error', 'message', 'response.error'],
    usage: ['usage', 'response.usage'],
    model: ['model', 'response.model'],
    tier: ['service_tier', 'response.service_tier'],
    text: ['output', 'delta'],
  }),
  extractor: { provider: 'openai', flavor: 'responses', root: 'usage' },
};

export const CHAT: ModelApi = {
  asked: placesOf<Mark>({
    ...COMMON,
    outputLimit: ['max_tokens', 'max_completion_tokens'],
    answers: ['n'],
    more: ['web_search_options', ...under(['messages.[].content.[].'], ['image_url', 'file'])],
  }),
  answered: placesOf<AnswerMark>({
    error: ['error'],
    running: ['usage'],
    end: ['choices.[].finish_reason'],
    model: ['model'],
    tier: ['service_tier'],
    text: under(
      ['choices.[].delta.', 'choices.[].message.'],
      ['content', 'reasoning', 'reasoning_content', 'tool_calls.[].function.arguments'],
    ),
  }),
  extractor: { provider: 'openai', flavor: 'chat', root: 'usage' },
};

export const GENERATE_CONTENT: ModelApi = {
  asked: placesOf<Mark>({
    ...MODELS,
    outputLimit: under(bothWays(['generationConfig.']), bothWays(['maxOutputTokens'])),
    answers: under(bothWays(['generationConfig.']), bothWays(['candidateCount'])),
    stored: bothWays(['cachedContent']),
    more: bothWays([
      ...under(['contents.[].parts.[].'], ['fileData', 'inlineData', 'functionResponse.parts']),
      ...under(['tools.[].'], ['googleSearch', 'googleMaps', 'urlContext', 'codeExecution', 'fileSearch']),
    ]),
  }),
  // Without `alt=sse`, a stream is one array.
  answered: placesOf<AnswerMark>({
    error: under(['', '[].'], ['error']),
    running: under(['', '[].'], ['usageMetadata']),
    end: under(['', '[].'], ['candidates.[].finishReason']),
    model: under(['', '[].'], ['modelVersion']),
    text: under(['candidates.[].content.parts.[].', '[].candidates.[].content.parts.[].'], ['text', 'functionCall']),
  }),
  extractor: { provider: 'google', flavor: 'default', root: 'usageMetadata' },
};
