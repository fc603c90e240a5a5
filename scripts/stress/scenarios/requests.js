// Oversized and slow requests to a `serve` of the rig's own, on its socket and its port, while launches go on.
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { inParallel, MARKER } from '../rig.js';

const MIB = 1024 * 1024;
/** The server gives a request 30 s. */
const PATIENCE_MS = 45_000;

const head = (token, ...lines) =>
  ['POST /v1/sessions HTTP/1.1', 'host: localhost', `authorization: Bearer ${token}`, ...lines, '', ''].join('\r\n');
const filler = (bytes) => MARKER.padEnd(bytes, 'x');
const whole = (token, body) => head(token, `content-length: ${body.length}`) + body;

/** Each is the status that it must get, and its bytes. */
const OVERSIZED = [
  [413, (token) => head(token, `content-length: ${2 ** 40}`)],
  [413, (token) => whole(token, filler(4 * MIB + 1))],
  [413, (token) => head(token, 'transfer-encoding: chunked') + `100000\r\n${filler(MIB)}\r\n`.repeat(8)],
  [431, (token) => head(token, `filler: ${filler(32 * 1024)}`)],
  [400, (token) => whole(token, `{"argv":${'['.repeat(100_000)}${']'.repeat(100_000)}}`)],
  [400, (token) => whole(token, `{"env":{"GH_TOKEN":"${filler(MIB)}`)],
  [401, () => whole(MARKER, filler(8 * MIB))],
];

/** Each is what is sent at once, and what then follows every second. */
const SLOW = [
  () => ['', ''],
  () => ['POST /v1/sessions HTTP/1.1\r\nfiller: ', 'x'],
  (token) => [head(token, 'content-length: 1000'), ' '],
  (token) => [head(token, 'transfer-encoding: chunked'), '1\r\n \r\n'],
];

export const cases = [{ title: 'Oversized and slow requests' }];

export async function play(rig, { random, scaled }) {
  const server = await rig.serve();
  const token = readFileSync(join(rig.stateDir, 'operator.token'), 'utf8').trim();
  const { socket: path, port } = JSON.parse(readFileSync(join(rig.stateDir, 'server.json'), 'utf8'));
  const addresses = [{ path }, { host: '127.0.0.1', port }];

  let open = scaled(400);
  const slow = Array.from({ length: open }, async (_, index) => {
    const kind = index % SLOW.length;
    const isClosed = await trickle(addresses[random(2)], ...SLOW[kind](token));
    rig.expect(isClosed, `slow request ${kind} was still open after ${PATIENCE_MS} ms`);
    open--;
  });
  await inParallel(scaled(210), 8, async (index) => {
    const kind = index % OVERSIZED.length;
    const [expected, bytesOf] = OVERSIZED[kind];
    const status = await statusOf({ path }, bytesOf(token));
    rig.expect(status === expected, `oversized request ${kind} got ${status}, not ${expected}`);
  });
  for (; open > 0; await delay(1000)) await rig.requireLaunch();

  const { spawns } = JSON.parse((await rig.command('status', '--json')).stdout);
  rig.expect(spawns?.admitted === rig.started().length, 'some launches did not go through `serve`');
  const peakKib = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${server.child.pid}/status`, 'utf8'))[1];
  const sent = `${scaled(210)} oversized or malformed, and ${slow.length} slow`;
  return `${sent}; ${spawns?.admitted} launches meanwhile; peak memory ${Math.round(peakKib / 1024)} MB`;
}

function statusOf(address, bytes) {
  const socket = connect(address).setTimeout(PATIENCE_MS);
  socket.write(bytes);
  return new Promise((resolve) => {
    socket.on('data', (answer) => resolve(Number(String(answer).split(' ')[1])));
    socket.on('error', ({ code }) => resolve(code));
    for (const event of ['close', 'timeout']) socket.on(event, () => resolve(event));
  }).finally(() => socket.destroy());
}

/** Whether the server hung up in time. */
async function trickle(address, start, drip) {
  const socket = connect(address).on('error', () => {});
  socket.resume().write(start);
  const timer = setInterval(() => socket.write(drip), 1000);
  const closed = new Promise((resolve) =>
    socket.on('close', () => resolve(!socket.connecting && socket.bytesRead > 0)),
  );
  const isClosed = await Promise.race([closed, delay(PATIENCE_MS, false, { ref: false })]);
  clearInterval(timer);
  socket.destroy();
  return isClosed;
}
