// What a request could cost, and what it did. Nothing here reads or writes.
import { extractUsage, findProvider, type Provider, type Usage } from '@pydantic/genai-prices';
import type { Price } from '../../common/budget.ts';
import type { Json, JsonObject } from '../../common/json.ts';
import type { Charge, Hold } from '../../store/spending.ts';
import type { ModelApi } from '../apis.ts';
import type { Asked } from '../asked.ts';
import type { Answer } from './answer.ts';
import { type PriceQuestion, tariffOf } from './prices.ts';

/** A request that the provider charges for. */
export interface PaidRequest {
  provider: string;
  upstream: string;
  api: ModelApi;
  asked: Asked;
  prices: ReadonlyMap<string, Price>;
}

/** Prose has about four, and code fewer. */
const BYTES_PER_TOKEN = 3;
/** A model may reason without showing it, so an estimate also counts the time that it had. */
const TOKENS_PER_SECOND = 100;
/** What a provider adds to a prompt, such as its own words about tools. */
const ADDED_TOKENS = 2000;
/** For a request that sets no limit, and a model whose context the library does not know. */
const [MOST_OUTPUT_TOKENS, MOST_CONTEXT_TOKENS] = [128_000, 1_000_000];
/** A count past this is no count, and enough of them would overflow a sum. */
const MOST_REPORTED_TOKENS = 1e9;

export function unpricedModel(call: PaidRequest): string | undefined {
  return call.asked.models.find((model) => !tariffOf(model, questionOf(call)));
}

/** The most that it could cost, with each of its models called, and what to charge if its answer is never seen. */
export function holdFor(call: PaidRequest): Omit<Hold, 'request'> {
  const { asked } = call;
  const [own = ''] = asked.models;
  const most = { usd: 0, tokens: 0 };
  for (const model of asked.models) {
    const tariff = tariffOf(model, questionOf(call));
    const context = tariff?.contextTokens ?? MOST_CONTEXT_TOKENS;
    // A token has at least one byte.
    const input = Math.max(asked.bytes + ADDED_TOKENS, asked.readsMore ? context : 0);
    most.tokens += input + mostOutput(asked);
    most.usd += tariff ? input * tariff.highest.input + mostOutput(asked) * tariff.highest.output : 0;
  }
  const usage = { input_tokens: inputEstimate(call), output_tokens: mostOutput(asked) };
  const rates = tariffOf(own, questionOf(call))?.usual;
  const usd = rates ? usage.input_tokens * rates.input + usage.output_tokens * rates.output : null;
  return {
    most,
    estimate: { ...countsOf(usage), provider: call.provider, model: own, usd, requests: 1, estimated_requests: 1 },
  };
}

/** None for a request that never left, or that the provider turned down. `seconds` is how long it was under way. */
export function chargesFor(call: PaidRequest, answer: Answer, seconds: number): Charge[] {
  const { api, asked } = call;
  if (!answer.wasSent || (answer.status ?? 0) >= 300) return [];
  const charge = (usage: Usage, served: Json | undefined, requests: number, estimated_requests: number): Charge => {
    const question = questionOf(call, answer);
    const model = chargedModel(asked.models, served);
    const tariff = tariffOf(model, question) ?? (typeof served === 'string' ? tariffOf(served, question) : undefined);
    const usd = tariff?.usd(usage) ?? null;
    return { ...countsOf(usage), provider: call.provider, model, usd, requests, estimated_requests };
  };
  const reported = extract(api, answer.usage);
  if (answer.hasError && !reported && answer.textBytes === 0) return [];
  if (!reported || !answer.isReported) return [charge(estimate(call, answer, reported, seconds), answer.model, 1, 1)];
  const besides = stepsBesides(answer.usage).flatMap((step) => {
    const usage = extract(api, step);
    return usage ? charge(usage, step.model ?? answer.model, 0, 0) : [];
  });
  return [charge(reported, answer.model, 1, 0), ...besides];
}

/** How a request was served counts before how it asked to be. */
function questionOf({ upstream, prices, asked }: PaidRequest, answer?: Answer): PriceQuestion {
  return { upstream, prices, tier: answer?.tier ?? asked.tier, extras: { ...asked.extras, ...answer?.usage } };
}

function estimate(call: PaidRequest, answer: Answer, soFar: Usage | undefined, seconds: number): Usage {
  const { asked } = call;
  const seen = Math.ceil(Math.max(answer.textBytes / BYTES_PER_TOKEN, seconds * TOKENS_PER_SECOND * asked.answers));
  const hasStopped = asked.delivery === 'stream' || (asked.delivery === 'whole' && answer.hasEnded);
  const output = hasStopped ? Math.min(seen, mostOutput(asked)) : mostOutput(asked);
  return {
    ...soFar,
    input_tokens: soFar?.input_tokens || inputEstimate(call),
    output_tokens: Math.max(soFar?.output_tokens ?? 0, output),
  };
}

function inputEstimate(call: PaidRequest): number {
  const { models, isStored, bytes } = call.asked;
  const context = tariffOf(models[0] ?? '', questionOf(call))?.contextTokens ?? MOST_CONTEXT_TOKENS;
  return isStored ? context : Math.min(Math.ceil(bytes / BYTES_PER_TOKEN), context);
}

const mostOutput = ({ outputLimit = MOST_OUTPUT_TOKENS, answers }: Asked) => outputLimit * answers;

/** The request's own model, unless the answer is from another that it named. An answer's name may add a date. */
function chargedModel(models: readonly string[], served: Json | undefined): string {
  const named = models.filter((model) => typeof served === 'string' && served.startsWith(model));
  return named.sort((a, b) => b.length - a.length)[0] ?? models[0] ?? '';
}

/** In the library's terms, where `input_tokens` includes the cache's. Nothing, unless the fields are counts. */
function extract(
  { extractor: { provider, flavor, root } }: ModelApi,
  fields: JsonObject | undefined,
): Usage | undefined {
  try {
    const { usage } = extractUsage(findProvider({ providerId: provider }) as Provider, { [root]: fields }, flavor);
    const isCount = (count = 0) => Number.isInteger(count) && count >= 0 && count <= MOST_REPORTED_TOKENS;
    return Object.values(usage).every(isCount) && (usage.input_tokens || usage.output_tokens) ? usage : undefined;
  } catch {
    return undefined;
  }
}

/** Anthropic's totals leave out a compaction, an advisor's turns, and the tries before a fallback. */
function stepsBesides(usage: JsonObject | undefined): JsonObject[] {
  const steps = Array.isArray(usage?.iterations) ? (usage.iterations.filter(Boolean) as JsonObject[]) : [];
  const counted = steps.some(({ type }) => type === 'fallback_message') ? 'fallback_message' : 'message';
  return steps.filter(({ type }) => type !== counted);
}

function countsOf({ input_tokens = 0, output_tokens = 0, cache_read_tokens = 0, cache_write_tokens = 0 }: Usage) {
  const uncached = Math.max(0, input_tokens - cache_read_tokens - cache_write_tokens);
  return { input_tokens: uncached, output_tokens, cache_read_tokens, cache_write_tokens };
}
