import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { keepMetrics } from '../../../lib/server/metrics.ts';
import { prune } from '../../../lib/sessions/upkeep.ts';
import { until } from '../../support/world.ts';
import { call, closeBrokers, failureOf, startBroker } from '../support.ts';

const DAY_MS = 24 * 3_600_000;

// A daily budget starts afresh at midnight UTC.
beforeEach(() => until(() => Date.now() % DAY_MS < DAY_MS - 20_000));
afterEach(closeBrokers);

/** The mock reports 3 tokens in and 4 out, so each request costs a dollar. */
const prices = { small: { input: 0, output: 250_000 } };
const body = { model: 'small', max_tokens: 4, stream: true };
const ask = async (plan, fields) => {
  const response = await call(plan, undefined, { body: { ...body, ...fields } });
  await response.text();
  return response.status;
};
const DELEGATING = { '.bernstein/acl.yaml': { delegation: { default: ['qa'], backend: ['qa'] } } };

async function start(settings, files) {
  const broker = await startBroker({ files, settings: { prices, ...settings } });
  const { spending } = broker.supervisor.store;
  const usageOf = (plan, requests) =>
    until(() => spending.of(plan.session_id).then((usage) => usage.requests === requests && usage));
  return { ...broker, usageOf };
}

test.each([
  ['dollars, with a limit on each answer', { usd: 4.5 }, 4, 5],
  ['dollars, each of which could cost far more than all of it', { usd: 4.5 }, 64_000, 5],
  ['tokens', { tokens: 30 }, 4, 5],
  ['a day', { usd_per_day: 3 }, 4, 3],
])('50 requests at once pass a budget by one at most: %s', async (_kind, budget, max_tokens, admitted) => {
  const { mock, spawn, usageOf } = await start({ budget });
  const plan = await spawn({ broker: undefined });
  const statuses = await Promise.all(Array.from({ length: 50 }, () => ask(plan, { max_tokens })));
  expect(statuses.toSorted()).toEqual([...Array(admitted).fill(200), ...Array(50 - admitted).fill(403)]);
  expect(mock.requests).toHaveLength(admitted);
  expect(await usageOf(plan, admitted)).toMatchObject({ usd: admitted, estimated_requests: 0 });
});

test('requests that fit a budget together run together, and one whose agent gives up waiting is never sent', async () => {
  const { mock, spawn } = await start();
  const plan = await spawn({ budget: 3 });
  const open = [];
  mock.respond = (response) => open.push(response);
  const three = [ask(plan), ask(plan), ask(plan)];
  await until(() => open.length === 3);
  await expect(call(plan, undefined, { body, signal: AbortSignal.timeout(150) })).rejects.toThrow();
  mock.respond = undefined;
  for (const response of open) response.writeHead(529).end();
  expect(await Promise.all(three)).toEqual([529, 529, 529]);
  expect(await ask(plan)).toBe(200);
  expect(mock.requests).toHaveLength(4);
});

test("a spent budget is refused in each provider's shape and audited, and what is free still passes", async () => {
  const { mock, spawn, world } = await start();
  const plan = await spawn({ budget: '0.50', env: { OPENAI_API_KEY: 'made-up', GEMINI_API_KEY: 'made-up' } });
  expect(await ask(plan)).toBe(200);
  const why = `bernstein-supervisor: the budget of ${plan.session_id} is spent: $1.00 of $0.50`;
  for (const [path, status] of [
    ['anthropic/v1/messages', 403],
    ['openai/responses', 400],
    ['openai/chat/completions', 400],
    ['gemini/v1beta/models/small:generateContent', 403],
  ]) {
    expect(await failureOf(call(plan, path))).toContain(`${status} ${why}`);
  }
  expect(mock.requests).toHaveLength(1);
  expect((await call(plan, 'anthropic/v1/messages/count_tokens')).status).toBe(200);
  const budget = { key: 'usd', limit: 0.5, spent: 1, of: plan.session_id };
  expect(world.events('broker_refusal')[0].details.budget).toEqual(budget);
});

test('the metrics count tokens and cost', async () => {
  const { spawn, supervisor, usageOf } = await start();
  const plan = await spawn();
  await ask(plan);
  await usageOf(plan, 1);
  const labels = `session="${plan.session_id}",role="default",model="small"`;
  const text = await keepMetrics(supervisor)();
  expect(text).toContain(`bernstein_supervisor_tokens_total{${labels},kind="output"} 4\n`);
  expect(text).toContain(`bernstein_supervisor_cost_usd_total{${labels}} 1\n`);
});

test('a model with no price is refused under a budget in dollars, and otherwise has no cost', async () => {
  const { spawn, usageOf } = await start({ roles: { qa: { budget: { tokens: 100 } } } });
  const [capped, counted] = [await spawn({ budget: 5 }), await spawn({ role: 'qa' })];
  for (const fields of [{ model: 'home-made' }, { ...body, fallbacks: ['home-made'] }]) {
    expect(await failureOf(call(capped, undefined, { body: fields }))).toMatch(/^403 .*`home-made` has no known price/);
  }
  expect([await ask(counted, { model: 'home-made' }), await ask(counted)]).toEqual([200, 200]);
  expect(await usageOf(counted, 2)).toMatchObject({ input_tokens: 6, output_tokens: 8, usd: null });
});

test("a sub-agent spends its parent's budget, whatever it asks for, and its own covers itself alone", async () => {
  const { spawn } = await start({}, DELEGATING);
  const parent = await spawn({ budget: 3 });
  const [modest, greedy] = [
    await spawn({ role: 'qa', budget: 1 }, parent),
    await spawn({ role: 'qa', budget: 99 }, parent),
  ];
  const statuses = [];
  for (const plan of [parent, modest, modest, greedy, greedy, parent]) statuses.push(await ask(plan));
  expect(statuses).toEqual([200, 200, 403, 200, 403, 403]);
  await expect(spawn({ role: 'qa' }, parent)).rejects.toThrow(`the budget of ${parent.session_id} is spent`);
});

test("a role's day covers its sub-agents, the project's covers all, and neither is pruned", async () => {
  const settings = { retention: '1ms', budget: { usd_per_day: 2 }, roles: { backend: { budget: { usd_per_day: 1 } } } };
  const { spawn, supervisor, usageOf } = await start(settings, DELEGATING);
  const child = await spawn({ role: 'qa' }, await spawn({ role: 'backend' }));
  expect([await ask(child), await ask(child)]).toEqual([200, 403]);
  await expect(spawn({ role: 'backend' })).rejects.toThrow('the daily budget of the role `backend` is spent');
  const other = await spawn({ role: 'qa' });
  expect(await ask(other)).toBe(200);
  await usageOf(other, 1);
  await supervisor.leases.hear(other.session_id, { next: 'nothing' });
  await until(() => prune(supervisor).then(async () => !(await supervisor.store.sessions.get(other.session_id))));
  await expect(spawn()).rejects.toThrow('the daily budget of the project is spent: $2.00 of $2.00');
});

test.each([
  ['the provider', ({ upstream }) => upstream.destroy()],
  ['the agent', ({ reader }) => reader.cancel()],
  ['the end of the lease', ({ supervisor, plan }) => supervisor.leases.stop(plan.session_id, 'stop')],
])('a stream that is cut by %s is charged an estimate', async (_who, cut) => {
  const { mock, spawn, supervisor, usageOf } = await start();
  const plan = await spawn();
  let upstream;
  mock.respond = (response) => {
    upstream = response.writeHead(200);
    response.write(
      'data: {"message":{"usage":{"input_tokens":9,"output_tokens":1}}}\n\ndata: {"delta":{"text":"some more words"}}\n\n',
    );
  };
  const reader = (await call(plan, undefined, { body })).body.getReader();
  await reader.read();
  await cut({ upstream, reader, supervisor, plan });
  expect(await usageOf(plan, 1)).toMatchObject({ estimated_requests: 1, input_tokens: 9, output_tokens: 4, usd: 1 });
});

test("a Gemini model's name may have a gateway's slashes, but no way out of its route", async () => {
  const { mock, spawn, supervisor, usageOf } = await start();
  const plan = await spawn({ env: { GEMINI_API_KEY: 'made-up' } });
  const to = (model) => call(plan, `gemini/v1beta/models/${model}:generateContent`, { body: {} });
  await (await to('vertex_ai/gemini-2.5-pro')).text();
  for (const model of ['a//b', 'a/.b', 'a%2Fb', 'a/', 'a'.repeat(201)]) expect((await to(model)).status).toBe(404);
  expect(mock.requests.map(({ model }) => model)).toEqual(['vertex_ai/gemini-2.5-pro']);
  await usageOf(plan, 1);
  expect(await supervisor.store.spending.since(0, ['model'])).toMatchObject([
    { model: 'vertex_ai/gemini-2.5-pro', estimated_requests: 0, usd: 0.00004375 },
  ]);
});
