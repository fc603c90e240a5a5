import { once } from 'node:events';
import { type Server, Socket } from 'node:net';
import type { Gate } from './gate.ts';
import type { Namespace } from './namespace.ts';
import { startConnecting } from './socket-calls.ts';
import { splice } from './splice.ts';

/** Brings a server of the agent's to the same port of the host's loopback. */
export async function publishPort(gate: Gate, namespace: Namespace, port: number): Promise<Server> {
  const join = async (visitor: Socket) => {
    const fd = await namespace.take('tcp');
    startConnecting(fd, '127.0.0.1', port);
    const server = new Socket({ fd, readable: true, writable: true, allowHalfOpen: true });
    splice(visitor, server.on('error', () => {}).setNoDelay());
  };
  const listener = gate.listener((visitor) => join(visitor).catch(() => visitor.destroy()));
  await once(listener.listen({ port, host: '127.0.0.1', exclusive: true }), 'listening');
  return listener;
}
