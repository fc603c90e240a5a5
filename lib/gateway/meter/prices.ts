import { calcPrice, type ModelPrice, type PriceCalculation, type Provider, type Usage } from '@pydantic/genai-prices';
import type { Price } from '../../common/budget.ts';

/** What one model costs. The rates are dollars for one token. */
interface Tariff {
  usd(usage: Usage): number;
  usual: { input: number; output: number };
  /** With the longest context, and the dearest kind of token. */
  highest: { input: number; output: number };
  contextTokens: number | undefined;
}

export interface PriceQuestion {
  upstream: string;
  /** The operator's, which come first. */
  prices: ReadonlyMap<string, Price>;
  tier: string | undefined;
  extras: { speed?: unknown; inference_geo?: unknown };
}

const MILLION = 1e6;
/** A search of the library takes longer than all else that the broker does for a request. */
const found = new Map<string, Tariff | undefined>();
const MAX_FOUND = 1000;
/** Anthropic multiplies the price of every token by these, and the library has neither. */
const [FAST_MODE, IN_THE_US] = [2, 1.1];

export function tariffOf(model: string, question: PriceQuestion): Tariff | undefined {
  const { speed, inference_geo } = question.extras;
  const factor = (speed === 'fast' ? FAST_MODE : 1) * (inference_geo === 'us' ? IN_THE_US : 1);
  const tariff = standardTariff(model, question);
  if (!tariff || factor === 1) return tariff;
  const raised = ({ input, output }: Tariff['usual']) => ({ input: input * factor, output: output * factor });
  return {
    usd: (usage) => tariff.usd(usage) + (factor - 1) * tariff.usd({ ...usage, web_searches: 0 }),
    usual: raised(tariff.usual),
    highest: raised(tariff.highest),
    contextTokens: tariff.contextTokens,
  };
}

/** A gateway's prefix, as in `vertex_ai/gemini-2.5-pro`, is left off if the whole name has no price. */
function standardTariff(model: string, { upstream, prices, tier }: PriceQuestion): Tariff | undefined {
  const bare = model.slice(model.lastIndexOf('/') + 1);
  const own = prices.get(model) ?? prices.get(bare);
  if (own) return operatorsTariff(own);
  // Prices change by the date, and some by the time of day.
  const key = `${Math.floor(Date.now() / 60_000)} ${upstream} ${tier} ${model}`;
  if (found.size >= MAX_FOUND) found.clear();
  if (!found.has(key)) {
    const priceContext = tier === undefined || tier === 'auto' ? undefined : { service_tier: tier };
    const ask = (name: string, providerApiUrl?: string) => calcPrice({}, name, { providerApiUrl, priceContext });
    const listed = ask(model, upstream) ?? ask(bare) ?? ask(model);
    found.set(key, listed ? listedTariff(listed) : undefined);
  }
  return found.get(key);
}

function operatorsTariff({ input, output, cache_read = input, cache_write = input }: Price): Tariff {
  return {
    usd: ({ input_tokens = 0, output_tokens = 0, cache_read_tokens: read = 0, cache_write_tokens: written = 0 }) =>
      (Math.max(0, input_tokens - read - written) * input +
        read * cache_read +
        written * cache_write +
        output_tokens * output) /
      MILLION,
    usual: { input: input / MILLION, output: output / MILLION },
    highest: { input: Math.max(input, cache_read, cache_write) / MILLION, output: output / MILLION },
    contextTokens: undefined,
  };
}

function listedTariff({ provider: { id, name, api_pattern }, model, model_price: prices }: PriceCalculation): Tariff {
  const provider: Provider = { id, name, api_pattern, models: [{ id: 'it', match: { equals: 'it' }, prices }] };
  const highest = {
    input: highestRate(prices, /^(input|cache).*_mtok$/),
    output: highestRate(prices, /^output.*_mtok$/),
  };
  const baseRate = (price: ModelPrice[string] = 0) => (typeof price === 'number' ? price : price.base) / MILLION;
  return {
    usd(usage) {
      try {
        return (calcPrice(usage, 'it', { provider }) as PriceCalculation).total_price;
      } catch {
        // The parts that were reported do not add up to their totals.
        return (usage.input_tokens ?? 0) * highest.input + (usage.output_tokens ?? 0) * highest.output;
      }
    },
    usual: { input: baseRate(prices.input_mtok), output: baseRate(prices.output_mtok) },
    highest,
    contextTokens: model.context_window,
  };
}

function highestRate(prices: ModelPrice, names: RegExp): number {
  const rates = Object.entries(prices).flatMap(([name, price = 0]) => {
    if (!names.test(name)) return [];
    return typeof price === 'number' ? price : [price.base, ...price.tiers.map((tier) => tier.price)];
  });
  return Math.max(0, ...rates) / MILLION;
}
