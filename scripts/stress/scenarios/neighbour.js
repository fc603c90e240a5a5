// One agent does its worst to a `serve` with a long history, while another streams through the broker and others launch.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { DatabaseSync } from '@photostructure/sqlite';
import { COMMAND, ROOT, until } from '../../support/project.js';

const AT_MOST = { megabytes: 400, stallMs: 250, slowdown: 2 };
const TICK_MS = 10;

export const cases = [
  { title: 'A neighbour that reads no answers', mode: 'unread', hasNotes: true },
  { title: 'A neighbour that reads 64 MB of notes over and over', mode: 'read', hasNotes: true },
  { title: 'A neighbour that reads its notes in batches of MCP calls', mode: 'tools', hasNotes: true },
  { title: 'A neighbour that lists a long history', mode: 'listings', hasHistory: true },
  { title: 'A neighbour that sends the API awkward bodies', mode: 'bodies' },
  { title: 'A neighbour whose sub-agents have awkward commands', mode: 'commands' },
  { title: 'A neighbour that sends the broker awkward bodies', mode: 'brokered' },
  { title: 'A neighbour that keeps 3,000 idle connections open', mode: 'idle' },
  { title: 'A neighbour that is refused without pause on 1,000 connections', mode: 'flood' },
];

export async function play(rig, { mode, hasNotes, hasHistory, scaled }) {
  const provider = await startProvider(rig);
  rig.write(join(rig.env.HOME, '.config/bernstein/supervisor.yaml'), { upstreams: { anthropic: provider } });
  const roles = { backend: ['GH_TOKEN'], qa: ['ANTHROPIC_API_KEY'] };
  rig.write('.bernstein/credential_policy.yaml', { known_keys: Object.values(roles).flat(), roles });
  rig.env.ANTHROPIC_API_KEY = 'made-up-for-the-mock';
  await rig.requireLaunch();
  const server = await rig.serve();
  const noisy = startAgent(rig, process.execPath, join(ROOT, 'fixtures/agents/noisy.js'));
  const order = (line) => noisy.child.stdin.write(`${line}\n`) && noisy.nextLine().then(JSON.parse);
  await order('rest');
  const quiet = startAgent(rig, 'sh', '-c', 'echo "$ANTHROPIC_BASE_URL $ANTHROPIC_API_KEY"; cat');
  const stream = await watchStream(...(await quiet.nextLine()).split(' '));
  if (hasHistory) withDatabase(rig, (database) => multiplyHistory(database, scaled(100_000)));
  if (hasNotes) {
    await order('notes');
    const count = (database) => database.prepare('SELECT COUNT(*) AS count FROM annotations').get().count;
    await until(() => withDatabase(rig, count) >= Math.min(1000, scaled(1000)), 300_000);
  }

  // In turns, so that whatever else the machine is doing weighs on both alike.
  const seen = { rest: { launches: [], stall: 0 }, [mode]: { launches: [], stall: 0 } };
  const statuses = {};
  await order('rest');
  for (let round = 0; round < 3; round++) {
    for (const [now, next] of [
      ['rest', mode],
      [mode, 'rest'],
    ]) {
      stream.takeLongestGap();
      // The neighbour needs a while to reach its limits.
      const endsAt = performance.now() + scaled(now === mode ? 7000 : 2000);
      do seen[now].launches.push(await timed(() => rig.requireLaunch()));
      while (performance.now() < endsAt);
      seen[now].stall = Math.max(seen[now].stall, stream.takeLongestGap());
      for (const [status, count] of Object.entries(await order(next)))
        statuses[status] = (statuses[status] ?? 0) + count;
    }
  }
  stream.close();
  for (const { child } of [noisy, quiet]) await once(child.stdin.end() && child, 'exit');

  const megabytes = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${server.child.pid}/status`, 'utf8'))[1] / 1024;
  const [usual, beside] = [seen.rest, seen[mode]].map(({ launches }) => median(launches));
  const { stall } = seen[mode];
  rig.expect(Object.keys(statuses).length > 0, 'the neighbour did nothing');
  rig.expect(megabytes < AT_MOST.megabytes, `\`serve\` took ${megabytes} MB`);
  rig.expect(stall < AT_MOST.stallMs, `the stream stalled for ${stall} ms`);
  rig.expect(beside < usual * AT_MOST.slowdown, `a launch took ${beside} ms, against ${usual}`);
  const against = (...figures) => figures.map((figure) => `${Math.round(figure)} ms`).join(' against ');
  return [
    `peak memory ${Math.round(megabytes)} MB`,
    `longest stall ${against(stall, seen.rest.stall)}`,
    `a launch ${against(beside, usual)}`,
    `its requests: ${Object.entries(statuses)
      .map(([status, count]) => `${count} × ${status}`)
      .join(', ')}`,
  ].join('; ');
}

/** It streams for as long as its caller stays, but only to the agent that asks for a stream. */
async function startProvider(rig) {
  const server = createServer(async (incoming, outgoing) => {
    await once(incoming.resume(), 'end').catch(() => {});
    if (!incoming.url.includes('endless')) return void outgoing.writeHead(400).end();
    outgoing.writeHead(200, { 'content-type': 'text/event-stream' });
    const timer = setInterval(() => outgoing.write('event: ping\ndata: {"type":"ping"}\n\n'), TICK_MS);
    outgoing.on('close', () => clearInterval(timer));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  rig.cleanups.push(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

function startAgent(rig, ...argv) {
  const child = rig.spawn([...COMMAND, 'run', '--role', 'qa', '--broker', '--', ...argv]);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const nextLine = async () => (await lines.next()).value ?? Promise.reject(new Error(String(child.stderr.read())));
  return { child, nextLine };
}

async function watchStream(broker, key) {
  const headers = { 'x-api-key': key, 'content-type': 'application/json' };
  const body = JSON.stringify({ model: 'claude-sonnet-4-5', max_tokens: 1, stream: true, messages: [] });
  const asking = request(`${broker}/v1/messages?endless`, { method: 'POST', headers }).end(body);
  const [response] = await once(asking, 'response');
  if (response.statusCode !== 200) throw new Error(`the broker answered ${response.statusCode}`);
  let [last, longest] = [performance.now(), 0];
  const note = () => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  };
  response.on('data', note).on('error', () => {});
  return {
    takeLongestGap() {
      note();
      const gap = longest;
      longest = 0;
      return gap;
    },
    close: () => asking.destroy(),
  };
}

function withDatabase(rig, use) {
  const database = new DatabaseSync(join(rig.stateDir, 'state.db'), { timeout: 10_000 });
  try {
    return use(database);
  } finally {
    database.close();
  }
}

/** Copies the first session, which has ended, and its task. */
function multiplyHistory(database, count) {
  const changes = {
    sessions: { id: "printf('past-%08x', n)", task_id: "'t' || n" },
    tasks: { id: "'t' || n", number: 'n' },
  };
  for (const [table, changed] of Object.entries(changes)) {
    const columns = database.prepare(`SELECT name FROM pragma_table_info('${table}')`).all();
    database.exec(`WITH RECURSIVE copies(n) AS (SELECT 101 UNION ALL SELECT n + 1 FROM copies WHERE n < ${100 + count})
      INSERT INTO ${table} SELECT ${columns.map(({ name }) => changed[name] ?? name)}
      FROM copies, (SELECT * FROM ${table} ORDER BY rowid LIMIT 1)`);
  }
  database.exec(`UPDATE counters SET value = ${100 + count} WHERE name = 'task'; PRAGMA wal_checkpoint(TRUNCATE)`);
}

async function timed(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}
