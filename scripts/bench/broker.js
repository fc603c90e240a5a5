import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { fileURLToPath } from 'node:url';
import { COMMAND, Project } from '../support/project.js';
import { inTurns, median, sampleProject } from './tools.js';

const SERVERS = [process.execPath, fileURLToPath(new URL('broker-servers.js', import.meta.url))];
const BODY = JSON.stringify({
  model: 'claude-sonnet-4',
  stream: true,
  messages: [{ role: 'user', content: 'a prompt. '.repeat(400) }],
});

export async function* measure() {
  const firstLine = async (child) => String((await once(child.stdout, 'data'))[0]).trim();
  const servers = new Project();
  const provider = await firstLine(servers.spawn(SERVERS));
  const passThrough = await firstLine(servers.spawn([...SERVERS, provider]));
  const project = sampleProject({ settings: { upstreams: { anthropic: `http://127.0.0.1:${provider}` } } });
  await project.serve();
  const script = 'echo "$ANTHROPIC_BASE_URL $ANTHROPIC_API_KEY"; cat';
  const [broker, key] = (
    await firstLine(project.spawn([...COMMAND, 'run', '--role', 'backend', '--broker', '--', 'sh', '-c', script]))
  ).split(' ');

  const agent = new Agent({ keepAlive: true });
  const bases = { direct: `http://127.0.0.1:${provider}`, bare: `http://127.0.0.1:${passThrough}`, broker };
  for (const [figure, work] of [
    ['firstByte', 'to the first byte'],
    ['perChunk', 'to each streamed chunk'],
  ]) {
    const trials = Object.entries(bases).map(([name, base]) => [
      name,
      async () => (await call(base, key, agent))[figure],
    ]);
    const { direct, bare, broker: brokered } = await inTurns(Object.fromEntries(trials), 200, 100);
    yield {
      work: `The broker's added time ${work}`,
      value: brokered - direct,
      unit: 'µs',
      baseline: bare - direct,
      against: 'a bare pass-through',
      atMost: 1.5,
    };
  }
  agent.destroy();
}

/** Microseconds until the first chunk, and from the provider's write of each later one to its arrival. */
async function call(base, key, agent) {
  const since = (time) => Number(process.hrtime.bigint() - time) / 1000;
  const startedAt = process.hrtime.bigint();
  const headers = { 'x-api-key': key, 'content-type': 'application/json', 'content-length': BODY.length };
  const [response] = await once(
    request(`${base}/v1/messages`, { method: 'POST', headers, agent }).end(BODY),
    'response',
  );
  if (response.statusCode !== 200) throw new Error(`${base} answered ${response.statusCode}`);
  const delays = [];
  response.on('data', (chunk) => delays.push(since(delays.length === 0 ? startedAt : BigInt(/\d+/.exec(chunk)[0]))));
  await once(response, 'end');
  return { firstByte: delays[0], perChunk: median(delays.slice(1)) };
}
