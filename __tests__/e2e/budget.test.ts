import { afterEach, expect, test } from '@jest/globals';
import { closeBrokers, startMock } from '../gateway/support.ts';
import { spender, spendingWorld } from '../support/spending.ts';

afterEach(closeBrokers);

test('a run stops at its budget and says so, and every view shows what it cost', async () => {
  const files = { '.bernstein/profile.yaml': { budget: { usd: 2, usd_per_day: 2 } } };
  const world = spendingWorld(await startMock(), {}, files);
  const { stdout, stderr } = await world.cli(['run', '--budget', '9', '--', ...spender(3)]);
  expect(stdout).toBe('200 200 403\n');
  expect(stderr).toMatch(/the budget of default-\w+ is spent: \$2\.00 of \$2\.00/);

  const tokens = { input_tokens: 6, output_tokens: 8, cache_read_tokens: 0, cache_write_tokens: 0 };
  const usage = { ...tokens, usd: 2, requests: 2, estimated_requests: 0 };
  const [{ session_id, usd }] = await world.json(['ps', '--all']);
  expect(usd).toBe(2);
  const limits = [
    { key: 'usd', of: session_id, limit: 2, spent: 2 },
    { key: 'usd_per_day', of: null, limit: 2, spent: 2 },
  ];
  expect(await world.json(['inspect', session_id])).toMatchObject({ usage, budget: limits });
  expect((await world.ok(['inspect', session_id])).split('\n').slice(1, 5)).toEqual([
    'cost     $2.00, for 2 requests',
    `         the budget of ${session_id}: $2.00 of $2.00`,
    '         the daily budget of the project: $2.00 of $2.00',
    expect.stringMatching(/^refused {2}1 request to \w+ small$/),
  ]);
  expect(await world.json(['usage', '--since', '1h', '--by', 'day,model'])).toEqual([
    { day: expect.stringMatching(/^\d{4}-\d\d-\d\d$/), model: 'small', ...usage },
  ]);

  const next = await world.cli(['run', '--', 'touch', 'started']);
  expect(next).toMatchObject({ code: 77, stderr: expect.stringContaining('the daily budget of the project is spent') });
  expect(world.exists('started')).toBe(false);
});

test('the closing note names a model that was refused for want of a price', async () => {
  const world = spendingWorld(await startMock(), { prices: {} });
  const { stdout, stderr } = await world.cli(['run', '--budget', '9', '--', ...spender(1)]);
  expect(stdout).toBe('403\n');
  expect(stderr).toMatch(/^note: the broker refused every request for `small` .*`prices`/);
});
