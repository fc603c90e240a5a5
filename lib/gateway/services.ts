import type { Json } from '../common/json.ts';
import type { Provider } from '../rules/adapters/providers.ts';
import { CHAT, GENERATE_CONTENT, MESSAGES, type ModelApi, RESPONSES } from './apis.ts';

/** What the broker knows of one service. Paths are relative to the base URL that its SDK takes. */
export interface Service {
  /** Its segment of the broker's URL. */
  id: Provider;
  /** Inference and token counts, by POST. The model is in the body, unless the pattern captures it. */
  calls: readonly { path: RegExp; api: ModelApi; isFree?: true; isStreamed?: true }[];
  /** Model lists, by GET. */
  lists: RegExp;
  /** The status that its agents show to the user without retrying. */
  refusalStatus: number;
  errorBody(status: number, message: string): Json;
  authorize(key: string, name: string, headers: Record<string, unknown>): Record<string, string>;
}

/** A gateway's names have slashes. No segment starts with a dot, so none leads to another route. */
const GEMINI_MODEL = String.raw`(?=[^:]{1,200}:)\w[\w.-]*(?:/\w[\w.-]*)*`;
const geminiCall = (method: string) => new RegExp(`^/v1(?:beta|alpha)?/models/(${GEMINI_MODEL}):${method}$`);

const bearer = (key: string) => ({ authorization: `Bearer ${key}` });

const ANTHROPIC_ERRORS: Record<number, string> = {
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
};
const GEMINI_ERRORS: Record<number, string> = {
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  429: 'RESOURCE_EXHAUSTED',
  500: 'INTERNAL',
};

export const SERVICES: readonly Service[] = [
  {
    id: 'anthropic',
    calls: [
      { path: /^\/v1\/messages$/, api: MESSAGES },
      { path: /^\/v1\/messages\/count_tokens$/, api: MESSAGES, isFree: true },
    ],
    lists: /^\/v1\/models(?:\/\w[\w.-]*)?$/,
    refusalStatus: 403,
    errorBody: (status, message) => ({
      type: 'error',
      error: { type: ANTHROPIC_ERRORS[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error'), message },
      request_id: null,
    }),
    authorize: (key, name, headers): Record<string, string> => {
      if (name === 'ANTHROPIC_API_KEY') return { 'x-api-key': key };
      if (name === 'ANTHROPIC_AUTH_TOKEN') return bearer(key);
      // The agent does not know that it is on a subscription's token, and so does not ask for this itself.
      const betas = [headers['anthropic-beta'], 'oauth-2025-04-20'].filter(Boolean).join(',');
      return { ...bearer(key), 'anthropic-beta': betas };
    },
  },
  {
    id: 'openai',
    calls: [
      { path: /^\/chat\/completions$/, api: CHAT },
      { path: /^\/responses(?:\/compact)?$/, api: RESPONSES },
      { path: /^\/responses\/input_tokens$/, api: RESPONSES, isFree: true },
    ],
    lists: /^\/models(?:\/\w[\w.:-]*)?$/,
    refusalStatus: 400,
    errorBody: (status, message) => ({
      error: { message, type: status < 500 ? 'invalid_request_error' : 'server_error', param: null, code: null },
    }),
    authorize: bearer,
  },
  {
    id: 'gemini',
    calls: [
      { path: geminiCall('generateContent'), api: GENERATE_CONTENT },
      { path: geminiCall('streamGenerateContent'), api: GENERATE_CONTENT, isStreamed: true },
      { path: geminiCall('countTokens'), api: GENERATE_CONTENT, isFree: true },
    ],
    lists: /^\/v1(?:beta|alpha)?\/models(?:\/\w[\w.-]*)?$/,
    refusalStatus: 403,
    errorBody: (code, message) => ({
      error: { code, message, status: GEMINI_ERRORS[code] ?? (code < 500 ? 'INVALID_ARGUMENT' : 'UNAVAILABLE') },
    }),
    authorize: (key) => ({ 'x-goog-api-key': key }),
  },
];
