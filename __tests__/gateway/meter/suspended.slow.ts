import { afterEach, expect, jest, test } from '@jest/globals';
import { HOLD_MS } from '../../../lib/store/spending.ts';
import { until } from '../../support/world.ts';
import { call, closeBrokers, startBroker } from '../support.ts';

afterEach(closeBrokers);

test('a process that was stopped for longer than a hold lasts does not take its own holds for spending', async () => {
  const prices = { small: { input: 0, output: 250_000 } };
  const { mock, spawn, supervisor } = await startBroker({ settings: { prices } });
  const plan = await spawn({ budget: 3 });
  const ask = async () => (await call(plan, undefined, { body: { model: 'small', max_tokens: 64_000 } })).status;
  const open = [];
  mock.respond = (response) => open.push(response);
  const first = ask();
  await until(() => open.length === 1);
  const looks = jest.spyOn(supervisor.store.spending, 'against');
  const waiting = ask();
  await until(() => looks.mock.calls.length > 0);

  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, HOLD_MS + 100);
  looks.mockClear();
  await until(() => looks.mock.calls.length > 0);
  mock.respond = undefined;
  open[0].writeHead(529).end();
  expect([await first, await waiting]).toEqual([529, 200]);
});
