// A connection has no owner until a request on it has shown a token. From then until its answer has left, it counts
// against that caller's own limits. At any other time it is spare, and makes way for a newer one.
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { reportOf, SupervisorError } from '../common/errors.ts';
import { turns } from '../system/turns.ts';

const MAX_SPARE = 1024;

/** A caller may have its answer, and send the next request, a moment before that answer is known to have left. */
const MAX_UNANSWERED = 2;

/** Resolves once it has made its whole answer. It must refuse at once a caller that it cannot count. */
export type Answerer = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

type Connection = { socket: Socket; unanswered: number; previous?: Promise<void> };

/** Answers each connection's requests one at a time, and bounds the connections that no caller is charged for. */
export function answerWith(server: Server, answer: Answerer): Server {
  const connections = new Map<unknown, Connection>();
  const spare = new Set<Socket>();
  const refusedTurn = turns();
  const isTls = 'setSecureContext' in server;
  // Under TLS, a request names another socket than the one that was accepted.
  const keyOf = (socket: Socket) =>
    isTls ? `${socket.localAddress} ${socket.remoteAddress} ${socket.remotePort}` : socket;

  const makeSpare = (socket: Socket) => {
    if (!socket.destroyed) spare.add(socket);
    const [oldest] = spare;
    if (oldest === undefined || spare.size <= MAX_SPARE) return;
    spare.delete(oldest);
    if (!isTls && oldest.bytesWritten === 0) oldest.write(refusal());
    oldest.destroy();
  };

  const answerNext = async (connection: Connection, request: IncomingMessage, response: ServerResponse) => {
    const { socket, previous } = connection;
    await previous;
    // An answer that is not first in line would never be told that its connection has closed.
    if (response.socket?.destroyed !== false) return void socket.destroy();
    const hasLeft = new Promise((resolve) => response.once('close', resolve));
    spare.delete(socket);
    await answer(request, response);
    // An answer that is still on its way is counted against its caller, but a refusal against nobody.
    if (response.statusCode === 200) await hasLeft;
    makeSpare(socket);
    await hasLeft;
    connection.unanswered--;
    if (response.statusCode !== 200) await refusedTurn();
  };

  server.on('connection', (socket: Socket) => {
    const key = keyOf(socket);
    connections.set(key, { socket, unanswered: 0 });
    socket.once('close', () => {
      connections.delete(key);
      spare.delete(socket);
    });
    makeSpare(socket);
  });
  return server.on('request', (request, response) => {
    const connection = connections.get(keyOf(request.socket));
    if (connection === undefined || ++connection.unanswered > MAX_UNANSWERED) request.socket.destroy();
    else connection.previous = answerNext(connection, request, response);
  });
}

function refusal(): string {
  const message = `more than ${MAX_SPARE} connections have no request under way, and this was the oldest`;
  const error = reportOf(new SupervisorError('rate_limited', message, { hint: 'connect again, and send it at once' }));
  const body = JSON.stringify({ error });
  const head = `content-type: application/json\r\ncontent-length: ${body.length}\r\nconnection: close`;
  return `HTTP/1.1 429 Too Many Requests\r\n${head}\r\n\r\n${body}`;
}
